import pytest

from textfocus import TextFocusError
from textfocus.core.encodings import to_text

TEXT = "Очень хороший фильм.\r\nСкучный и слишком длинный.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1251"])
def test_text_comes_back_as_typed_and_only_utf8_goes_unremarked(encoding, caplog):
    assert to_text(TEXT.encode(encoding), "notes.txt") == TEXT
    named = f"notes.txt: Read as {encoding}, as in 'Очень хороший"
    assert (named in caplog.text) == (not encoding.startswith("utf-8"))
    assert "--encoding" not in caplog.text


@pytest.mark.parametrize("content", [TEXT.encode()[:-3], b"a\n\0\0\0\x01\x02"])
def test_damaged_text_is_refused(content):
    with pytest.raises(TextFocusError, match=r"notes\.txt: line 2 is not utf-8 text"):
        to_text(content, "notes.txt")
