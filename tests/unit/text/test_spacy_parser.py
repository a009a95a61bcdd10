import pytest
from hypothesis import given
from hypothesis import strategies as st

from parser_f1 import bracket_f1
from textfocus.core.errors import TextFocusError
from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees
from textfocus.text.tree import Node, nest

spacy = pytest.importorskip("spacy")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The end of the film was very dull.",
            "(S (NP (NP The end) (PP of (NP the film))) (VP was (ADJP (ADVP very) dull)) .)",
        ),
        (
            "I have left because it rained.",
            "(S (NP I) (VP have (VP left (SBAR because (S (NP it) (VP rained))))) .)",
        ),
        (
            "She wrote the book and directed the film.",
            "(S (NP She) (VP (VP wrote (NP the book)) and (VP directed (NP the film))) .)",
        ),
        (
            "I laughed, but she cried.",
            "(S (S (NP I) (VP laughed)) , but (S (NP she) (VP cried)) .)",
        ),
    ],
)
def test_phrases(spacy_parser, bracket, text, expected):
    assert [bracket(tree, text) for tree in spacy_parser.parse(text)] == [expected]


def test_words_carry_their_part_of_speech(spacy_parser):
    (tree,) = spacy_parser.parse("The film ended.<br />")
    labels = [node.label for node in tree.walk() if not node.children]
    assert labels == ["DT", "NN", "VBD", ".", "SYM"]


@given(st.data())
def test_any_dependency_tree_projects_to_a_tree_of_its_words(data):
    """Heads are drawn at random, so most of these parses are non-projective."""
    from textfocus.parsing.english_phrases import english_phrases
    from textfocus.parsing.projection import project, subtree_phrases

    order = data.draw(st.permutations(range(8)))
    heads = [0] * 8
    for rank, index in enumerate(order):
        heads[index] = data.draw(st.sampled_from(order[: max(rank, 1)]))

    def draw(*choices):
        return data.draw(st.lists(st.sampled_from(choices), min_size=8, max_size=8))

    sentence = spacy.tokens.Doc(
        spacy.vocab.Vocab(),
        draw("w", "(", ")"),
        heads=heads,
        deps=draw("nsubj", "aux", "conj", "cc", "mark", "prep", "ccomp", "punct", "amod"),
        pos=draw("VERB", "NOUN", "ADP"),
    )
    words = [Node("X", index, index + 1) for index in range(8)]
    marks = {token.i for token in sentence if token.dep_ == "punct"}
    tree = nest(
        words,
        project(sentence, data.draw(st.sampled_from([english_phrases, subtree_phrases])), marks),
    )
    assert [node for node in tree.walk() if not node.children] == words


def test_f1_on_the_treebank(spacy_parser, real_data):
    assert bracket_f1(spacy_parser, read_trees(real_data / "treebank/dev.ptb")) >= 80


def test_a_missing_pipeline_names_the_command():
    with pytest.raises(TextFocusError, match="python -m spacy download en_absent_sm"):
        load_parser("en_absent_sm")


def test_each_parser_names_itself_and_its_language(spacy_parser, german_parser):
    by_package = load_parser("en_core_web_sm")
    assert (by_package.name, by_package.language) == (spacy_parser.name, "English")
    assert german_parser.name == "spaCy german (dependency-derived)"
    assert german_parser.language == "German"


def test_another_language_has_its_own_words_sentences_and_labels(german_parser, bracket):
    text = "Der Film war z.B. sehr lang. Er endet am 3. Mai.<br />"
    assert [bracket(tree, text) for tree in german_parser.parse(text)] == [
        "(S (NP Der Film) (VP war z.B. (ADJP sehr lang)) .)",
        "(S (NP Er) (VP endet (PP am (NP 3. Mai))) . <br />)",
    ]


def test_a_pipeline_that_cannot_parse_is_refused(tmp_path):
    spacy.blank("de").to_disk(tmp_path)
    with pytest.raises(TextFocusError, match="has no dependency parser"):
        load_parser(tmp_path)
    (tmp_path / "config.cfg").unlink()
    with pytest.raises(TextFocusError, match="cannot load the spaCy pipeline"):
        load_parser(tmp_path)
