import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus.text.words import plain_words, sentences, whole_words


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


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Li gave it 3.5 stars.", ' He said "Go!"', " Why?", "\n\nNo stop", "\n\nEnd"],
        ["Das ist z. B. gut.", " „Wirklich?“", " Ja."],
        ["不好看。", "但是很精彩！", "真的吗"],
        ["המרק היה טעים!", " באמת?"],
        ["Fine film.<br /><br />", "Bad ending."],
    ],
)
def test_sentences(expected):
    assert pieces(sentences, "".join(expected)) == [sentence.strip() for sentence in expected]


@pytest.mark.parametrize("split", [plain_words, whole_words, sentences])
@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "M"]) | st.sampled_from(" .\n")))
def test_every_letter_is_in_one_piece(split, text):
    assert list(filter(str.isalnum, "".join(pieces(split, text)))) == list(
        filter(str.isalnum, text)
    )
