import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus.core.terminal import printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Jgone", r"\x1b[2Jgone"),
        ("two\r\nlines\t", r"two\r\nlines\t"),
        ("\x9b31m", r"\x9b31m"),
        ("txt\u202e.exe\u2066", r"txt\u202e.exe\u2066"),
        ("half \ud83d", r"half \ud83d"),
    ],
)
def test_controls_become_visible(text, shown):
    assert printable(text) == shown


def test_other_text_is_untouched():
    text = "café 好 שלום 👩\u200d🔬 C:\\new 'a' \"b\""
    assert printable(text) == text


@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "Ll"])))
def test_no_control_is_left(text):
    categories = {unicodedata.category(character) for character in printable(text)}
    assert not categories & {"Cc", "Cs", "Zl", "Zp"}
