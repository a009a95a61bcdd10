import pytest

from textfocus.text.language import may_be_english


@pytest.mark.parametrize("text", ["Not bad.", "meh", "lol so dumb", "😀"])
def test_a_short_or_odd_english_text_passes(text):
    assert may_be_english(text)


@pytest.mark.parametrize(
    "text", ["Das ist kein guter Film.", "Una película aburrida.", "这部电影很好"]
)
def test_another_language_does_not(text):
    assert not may_be_english(text)
