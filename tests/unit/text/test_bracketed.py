import pytest

from textfocus.core.errors import TextFocusError
from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees

_PRETTY = """\
# A comment (with a bracket
( (S (NP-SBJ-1 (PRP It))
     (VP (VBZ is) (RB n't)
         (NP (-NONE- *T*-1))
         (ADJP-PRD (`` ``) (JJ fun\\/sad) ('' '')))
     (. .)) )
"""


@pytest.fixture
def write(tmp_path):
    def write(trees, encoding="utf-8"):
        (tmp_path / "trees.ptb").write_bytes(trees.encode(encoding))
        return tmp_path / "trees.ptb"

    return write


@pytest.fixture
def parse(write, bracket):
    return lambda trees, text: [
        bracket(tree, text) for tree in load_parser(write(trees)).parse(text)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_reads_a_pretty_printed_tree(write, bracket, encoding, newline):
    ((text, tree),) = read_trees(write(_PRETTY.replace("\n", newline), encoding))
    assert text == 'It is n\'t " fun/sad " .'
    assert bracket(tree, text) == '(S (NP-SBJ-1 It) (VP is n\'t (ADJP-PRD " fun/sad ")) .)'


def test_keeps_sentiment_labels(write):
    (text, tree), (other, _) = read_trees(write("(3 (2 -LRB-) (4 8\xa01\\/2))\n(0 bad)\n"))
    assert (text, other) == ("( 8\xa01/2", "bad")
    assert [(node.label, node.start, node.end) for node in tree.walk()] == [
        ("3", 0, 7),
        ("2", 0, 1),
        ("4", 2, 7),
    ]


@pytest.mark.parametrize(
    ("tree", "text"),
    [(r"(S (X \() (X a) (X \)))", "( a )"), (r"(S (X :\)))", ":)"), (r"(S (X \) (X a))", r"\ a")],
)
def test_backslashes_before_brackets(write, tree, text):
    assert read_trees(write(tree))[0][0] == text


def test_a_tree_deeper_than_the_stack(write):
    path = write("(S (X a) " * 3000 + ")" * 3000)
    (tree,) = load_parser(path).parse("a " * 3000)
    assert sum(1 for _ in tree.walk()) == 6000


@pytest.mark.parametrize(
    ("trees", "problem"),
    [
        ("(S a)\n(S (X b)\n(S c)", "line 2: the tree that starts here is never closed"),
        ("(S a)\n(S b))", r"line 2: '\)' is outside"),
        ("text,label\n", "line 1: 'text,label' is outside"),
        ("(S (X () a (X )))", "line 1: a pair of brackets is empty"),
        ("(S a)\n(S b\0)", "line 2 is not utf-8"),
        ("\n", "holds no trees"),
    ],
)
def test_a_malformed_file_names_the_line(write, trees, problem):
    with pytest.raises(TextFocusError, match=problem):
        read_trees(write(trees, "latin-1"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn’t “fun/sad”.", "(S (NP It) (VP is n’t (ADJP “ fun/sad ”)) .)"),
        ("it is n't `` fun\\/sad '' . ", "(S (NP it) (VP is n't (ADJP `` fun\\/sad '')) .)"),
    ],
)
def test_aligns_to_the_spelling_of_the_text(parse, text, expected):
    assert parse(_PRETTY, text) == [expected]


def test_a_text_is_any_sequence_of_the_trees(parse):
    trees = "(ROOT (A (X bad) (X .)))\n(B (X unused))\n(C (X good) (X !))"
    assert parse(trees, "good!<br />bad. good!") == [
        "(C good !)",
        "<br />",
        "(A bad .)",
        "(C good !)",
    ]


def test_prefers_the_longest_tree_that_leads_to_a_cover(parse):
    trees = "(A a) (B b) (AB a b) (BC b c)"
    assert parse(trees, "a b") == ["(AB a b)"]
    assert parse(trees, "a b c") == ["a", "(BC b c)"]


def test_prefers_the_tree_spelled_like_the_text(parse):
    assert parse("(A no way) (B No Way)", "No Way") == ["(B No Way)"]


def test_one_character_for_several_words(parse):
    assert parse("(S well (P . . .) no)", "well… no") == ["(S well (P …) no)"]


@pytest.mark.parametrize(("text", "place"), [("no way", "3: 'way'"), ("nono", "0: 'nono'")])
def test_a_text_without_a_tree_says_where(parse, text, place):
    with pytest.raises(TextFocusError, match=f"no tree for the text at character {place}"):
        parse("(X no)", text)


def test_every_sst_tree_aligns_to_its_lower_cased_text(real_data):
    path = real_data / "sst_trees/dev.txt"
    parser, trees = load_parser(path), read_trees(path)
    assert len(trees) == 1101
    assert {node.label for _, tree in trees for node in tree.walk()} == set("01234")
    assert all(parser.parse(text.lower()) == [tree] for text, tree in trees)
