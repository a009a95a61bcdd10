import re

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


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        (["Muy buena película", "El niño lloró", "Great film", "Awful plot"], "cp1252"),
        (["Labai įdomus ir gražus filmas", "Aktorių vaidyba nuvylė"], "cp1257"),
        (["Ļoti laba filma, iesaku", "Garlaicīgs un pārāk garš stāsts"], "cp1257"),
        (["Gyönyörű történet, kitűnő színészek", "Az első rész jobb volt"], "cp1250"),
        (["Müziği çok başarılı", "Sıkıcı bir film"], "cp1254"),
        (["Un très beau début", "C’est déjà fini"], "mac_roman"),
        (["Größe ist nicht alles", "Schön, aber für Kinder zu düster"], "cp850"),
        (["A long and plain review. " * 900 + "It’s a cliché."], "cp1252"),
    ],
)
def test_a_legacy_encoding_is_read(rows, encoding):
    text = "".join(f"{row};positive\n" for row in ["text", *rows])
    assert to_text(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize("text", ["Costs £20", "It’s fine", "So naïve", "“Great” they said"])
def test_english_with_a_mark_gets_the_commonest_reading(text):
    assert to_text(f"{text};positive\n".encode("cp1252"), "a.txt") == f"{text};positive\n"


def test_a_tie_is_shown_in_both_readings(caplog):
    to_text("Costs £20;positive\n".encode("cp1252"), "a.txt")
    assert re.search(r"as in 'Costs £20;positive', where \S+ would give 'Costs [^£]20", caplog.text)


def test_windows_quotes_are_read_however_late_they_come():
    text = "Un très beau début;positive\n" * 10_000 + "C’est fini;negative\n"
    assert to_text(text.encode("cp1252"), "a.txt").endswith("C’est fini;negative\n")
