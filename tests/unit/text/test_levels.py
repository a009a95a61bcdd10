from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from textfocus import TextFocusError
from textfocus.experiments.phrases.records import dump_trees, load_trees
from textfocus.models.tokens import Tokens
from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees
from textfocus.text.levels import Hierarchy, group_of_word
from textfocus.text.tree import Node
from tiny_models import byte_tokenizer, wordpiece_tokenizer

TOKENS = [
    Tokens(t, 512) for t in (wordpiece_tokenizer(), *map(byte_tokenizer, ("roberta", "gpt2")))
]
AWKWARD = [
    "<br />",
    "\n\n",
    " cannot ",
    "n't",
    "😀",
    "👩‍👩‍👧",
    "\u200b",
    "é",
    "(",
    "[SEP]",
    ". ",
    " good ",
]
TEXTS = st.lists(st.text(max_size=6) | st.sampled_from(AWKWARD), min_size=1, max_size=12).map(
    "".join
)


def by_word(trees):
    """With one token for each word."""
    words = [(n.start, n.end) for tree in trees for n in tree.walk() if not n.children]
    return Hierarchy.build(trees, np.array(words))


@pytest.fixture
def tree_of(tmp_path):
    def read(brackets):
        (tmp_path / "tree.txt").write_text(brackets)
        return read_trees(tmp_path / "tree.txt")[0]

    return read


def shown(text, hierarchy, level):
    return ["+".join(text[slice(*span)] for span in hierarchy.spans(group)) for group in level]


def check_partitions(text, trees, tokens):
    offsets = tokens.encode([text])[0].offsets
    assume(trees and len(offsets))
    hierarchy = Hierarchy.build(trees, offsets)
    levels = hierarchy.levels()
    for level in levels:
        assert [word for group in level for word in group.words] == list(
            range(len(hierarchy.words))
        )
        assert set(group_of_word(level)[hierarchy.word_of_token]) == set(range(len(level)))
    for finer, coarser in pairwise(levels):
        assert {group.words[0] for group in coarser} < {group.words[0] for group in finer}
    assert len(levels[0]) == len(hierarchy.words)
    assert len(levels[-1]) <= len(trees)
    for (start, end), word in zip(offsets, hierarchy.word_of_token, strict=True):
        touched = [
            i for i, span in enumerate(hierarchy.words) if max(start, span[0]) < min(end, span[1])
        ]
        assert touched in ([], [word])


@given(TEXTS, st.sampled_from(TOKENS), st.randoms())
def test_levels_partition_the_tokens_under_any_tree(text, tokens, random):
    # Each character is a word, so that tokens straddle words all the time.
    nodes = [Node("W", index, index + 1) for index, c in enumerate(text) if not c.isspace()]
    for _ in range(len(nodes)):
        first = random.randrange(len(nodes))
        parts = nodes[first : first + random.randint(1, 3)]
        nodes[first : first + len(parts)] = [Node("P", parts[0].start, parts[-1].end, tuple(parts))]
    assert load_trees(dump_trees(nodes)) == nodes
    check_partitions(text, nodes, tokens)


@pytest.fixture(scope="module")
def spacy_parser():
    pytest.importorskip("en_core_web_sm")
    return load_parser("spacy")


@given(TEXTS, st.sampled_from(TOKENS))
def test_levels_partition_the_tokens_of_parsed_text(spacy_parser, text, tokens):
    check_partitions(text, spacy_parser.parse(text), tokens)


def test_levels_go_by_height_with_unary_chains_collapsed(tree_of):
    text, tree = tree_of("(S (NP (NP (P It))) (VP (V was) (NP (D a) (J fine) (N film))) (. .))")
    hierarchy = by_word([tree])
    assert [shown(text, hierarchy, level) for level in hierarchy.levels()] == [
        ["It", "was", "a", "fine", "film", "."],
        ["It", "was", "a fine film", "."],
        ["It", "was a fine film", "."],
        ["It was a fine film ."],
    ]
    assert shown(text, hierarchy, hierarchy.by_label(["VP"])) == ["It", "was a fine film", "."]
    assert [group.label for group in hierarchy.by_label(["NP"])] == ["NP", "V", "NP", "."]
    own = hierarchy.by_spans([[(0, 2), (9, 18)]])
    assert shown(text, hierarchy, own) == ["It+fine film", "was", "a", "."]


def test_a_token_that_straddles_two_words_merges_them_and_not_their_phrases():
    text = "I cannot go on"
    i, can, not_, go, on = (Node("W", *s) for s in [(0, 1), (2, 5), (5, 8), (9, 11), (12, 14)])
    tree = Node("S", 0, 14, (Node("A", 0, 5, (i, can)), Node("B", 5, 14, (not_, go, on))))
    hierarchy = Hierarchy.build([tree], np.array([(0, 1), (2, 8), (9, 10), (10, 11), (12, 14)]))
    assert hierarchy.word_of_token.tolist() == [0, 1, 2, 2, 3]
    assert shown(text, hierarchy, hierarchy.levels()[1]) == ["I cannot", "go on"]


def test_a_tree_deeper_than_the_stack_has_levels():
    tree = Node("W", 0, 1)
    for start in range(2, 2200, 2):
        tree = Node("S", 0, start + 1, (tree, Node("W", start, start + 1)))
    assert len(by_word(load_trees(dump_trees([tree]))).levels()) == 1100


@pytest.mark.parametrize(
    ("groups", "cause"),
    [([[(0, 1)]], r"Use \(0, 2\)"), ([[(0, 6)], [(3, 6)]], "overlap"), ([[(50, 60)]], "no word")],
)
def test_bad_groups_are_refused(tree_of, groups, cause):
    with pytest.raises(TextFocusError, match=cause):
        by_word([tree_of("(S (P It) (V was))")[1]]).by_spans(groups)
