"""Every parser keeps the contract of `Parser.parse`."""

import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus.parsing import load_parser

pytestmark = pytest.mark.filterwarnings("ignore:.*TreeCRF")

_TEXTS = {
    "many sentences": "The film was good. Was it long? Yes! " * 8,
    "line break tags": "<br />Good plot.<br /><br />Bad cast<BR>Fine<br/>",
    "only a tag": "<br />",
    "blank lines": "\n\nA title\r\n\r\nThe film\twas good\n\n",
    "brackets": "The film (a [very] {long} one) was good :-) ((",
    "backslashes": r"a\/b \\/ \-LRB- \( :\ ok",
    "emoji": "Loved it 😍😍 👨‍👩‍👧 👍🏽 ❤️",
    "zero width": "\ufeffgood\u200bfilm \u200b \u200d re\xadally\u2060 \x00",
    "contractions": "I can't say it's bad, I don’t know, we cannot tell.",
    "pre-tokenised": "it 's not `` good '' -lrb- and does n't try -rrb- ... ",
    "one word": "Great",
    "characters without subwords": "\u0301 good \ufffd \ue000 \ufe0f",
    "special tokens": "a [SEP] b </s> <pad> [CLS]",
    "600 words": "the film was long and the plot was very thin " * 60,
    "too many subwords": "qzjxkvqzjxkvqzjxkv " * 40,
    "one huge word": "ab" * 2000,
}
_FRAGMENTS = [
    *" \n.,()\"'`\\\u200b\u200d\u0301…😀",
    "<br />",
    "n't",
    "-LRB-",
    "the ",
    "was ",
    "Film",
]
_ARBITRARY = st.lists(st.text(max_size=4) | st.sampled_from(_FRAGMENTS), max_size=14).map("".join)


def _is_visible(character):
    return unicodedata.category(character) not in ("Cc", "Cf", "Zs", "Zl", "Zp")


def _check(text, trees):
    nodes = [node for tree in trees for node in tree.walk()]
    words = [node for node in nodes if not node.children]
    assert all(node.label and 0 <= node.start < node.end <= len(text) for node in nodes)
    assert all(left.end <= right.start for left, right in pairwise(words))
    assert all(_is_visible(text[word.start]) and _is_visible(text[word.end - 1]) for word in words)
    covered = {index for word in words for index in range(word.start, word.end)}
    assert covered >= {index for index, character in enumerate(text) if _is_visible(character)}
    for node in nodes:
        if node.children:
            assert (node.start, node.end) == (node.children[0].start, node.children[-1].end)


class _TreesWrittenOnDemand:
    """Supplies a right-branching tree of whatever text it is asked to parse."""

    def __init__(self, path):
        self._path = path

    def parse(self, text):
        words = "".join(c if _is_visible(c) else " " for c in text).split() or ["other"]
        words = [word.replace("(", "-LRB-").replace(")", "-RRB-") for word in words]
        tree = "".join(f"(S (X {word} ) " for word in words) + ")" * len(words)
        self._path.write_text(tree, encoding="utf-8")
        return load_parser(self._path).parse(text)


@pytest.fixture(scope="module")
def bracketed_parser(tmp_path_factory):
    return _TreesWrittenOnDemand(tmp_path_factory.mktemp("trees") / "trees.ptb")


@pytest.fixture(scope="module", params=["spacy", "german", "benepar", "t5_benepar", "bracketed"])
def parser(request):
    return request.getfixturevalue(f"{request.param}_parser")


@pytest.mark.parametrize("text", _TEXTS.values(), ids=_TEXTS)
def test_awkward_text(parser, text):
    _check(text, parser.parse(text))


@pytest.mark.parametrize("text", ["", " \n\t", "\u200b\ufeff"])
def test_blank_text_has_no_trees(parser, text):
    assert parser.parse(text) == []


@settings(max_examples=60)
@given(_ARBITRARY)
def test_arbitrary_unicode(parser, text):
    _check(text, parser.parse(text))


@pytest.mark.parametrize("name", ["spacy_parser", "german_parser", "benepar_parser"])
def test_undecodable_bytes_from_a_command_line(request, name):
    text = b"caf\xe9 film".decode(errors="surrogateescape")
    _check(text, request.getfixturevalue(name).parse(text))


@pytest.mark.parametrize("name", ["spacy_parser", "benepar_parser"])
def test_a_600_word_sentence_is_one_tree_with_phrases(request, name):
    (tree,) = request.getfixturevalue(name).parse(_TEXTS["600 words"])
    assert sum(not node.children for node in tree.walk()) == 600
    assert len(tree.children) < 300
