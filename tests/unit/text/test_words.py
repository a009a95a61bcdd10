import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus.text.words import plain_words, remove_words, whole_words


def pieces(split, text):
    return [text[node.start : node.end] for node in split(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["It", "isn't", "3.5", "stars", "!", "<br />", "👩‍👩‍👧"],
        ["Größenwahn", ",", "übrigens"],
        [*"这部电影", "OK", "。"],
        ["הַמָּרָק", 'צה"ל', "!"],
        ["फ़िल्म", "अच्छी"],
    ],
)
def test_words(expected):
    assert pieces(whole_words, " ".join(expected)) == expected


@pytest.mark.parametrize("split", [plain_words, whole_words])
@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "M"]) | st.sampled_from(" .\n")))
def test_every_letter_is_in_one_piece(split, text):
    assert list(filter(str.isalnum, "".join(pieces(split, text)))) == list(
        filter(str.isalnum, text)
    )


@pytest.mark.parametrize(
    ("marked", "left"),
    [
        ("not *bad* at all", "not at all"),
        ("Very *good*.", "Very."),
        ("a good *film* .", "a good ."),
        ("*Very* good", "good"),
        (" *Very* good *film*\n", " good\n"),
        ("good*,*bad", "good bad"),
        ("good*,* bad", "good bad"),
        ("not *well*-made", "not -made"),
        ("it (*very* good) is", "it (good) is"),
        ("3 *km*.5", "3 .5"),
        ("one *two*\n\n*three* four", "one\n\nfour"),
        ("很*不*好", "很好"),
        ("*all* *gone* ", ""),
        (" none ", " none "),
    ],
)
def test_a_deletion_leaves_a_text_as_it_would_be_typed(marked, left):
    parts = marked.split("*")
    edges = [len("".join(parts[:stop])) for stop in range(1, len(parts))]
    assert remove_words("".join(parts), zip(edges[::2], edges[1::2], strict=True)) == left


def test_a_mask_takes_each_words_place():
    assert remove_words("a b,\nc", [(5, 6), (2, 3)], "[MASK]") == "a [MASK],\n[MASK]"


@settings(max_examples=400, derandomize=True)
@given(st.text("ab3 .,'(-)\n好😀", max_size=20), st.randoms())
def test_a_deletion_changes_no_other_word_and_widens_no_gap(text, random):
    spans = [(word.start, word.end) for word in whole_words(text)]
    gone = random.sample(spans, random.randint(0, len(spans)))
    left = remove_words(text, gone)
    assert pieces(whole_words, left) == [text[slice(*span)] for span in spans if span not in gone]
    assert set(re.findall(r"\s+", left)) <= {" ", *re.findall(r"\s+", text)}
