"""Finds a text file's character encoding, and checks it against the whole file."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.source import Source
from textfocus.data.options import setting

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_WESTERN = "windows-1252"
# Nearly any bytes decode as Windows-1252. This is what other code pages then look like.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}"  # Greek, Cyrillic, Hebrew, Arabic
    r"|[ƒ†‡ˆ‰][^\x00-\x7f]|[^\x00-\x7f]{6}(?<![…—–•·¡¿\xa0])"  # Chinese, Japanese, Korean
    r"|‚[^\x00-\x7f]‚"  # Japanese kana
    r"|[a-z][‚ƒ„†‡ˆ‰ŠŒŽŸ£¤¥³¹¾¿À-ÖØ-Þ][a-z]|[a-z][ŽÕ]\b"  # Mac Roman, DOS, Central European
)
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|[\xe2-\xe7\xf0][\x80-\xbf]{2}")
# A row may hold several texts of the greatest length, and JSON writes a character in up to twelve.
_TEXTS_PER_LINE = 16
_BLOCK_CHARACTERS = 2**20


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode. Its line breaks all read as line feeds."""

    source: Source
    encoding: str

    def read(self, characters: int = -1) -> str:
        with self._open() as stream:
            return stream.read(characters)

    def lines(self) -> Iterator[str]:
        longest = _TEXTS_PER_LINE * limits.MAX_TEXT_CHARACTERS
        with self._open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, longest), ""), 1):
                if len(line) == longest:
                    raise limits.text_too_long(f"line {number}")
                yield line

    def check_row_count(self, *, quotes_span_lines: bool) -> None:
        """Counting line breaks refuses too long a file far sooner than parsing it would."""
        rows, inside_quotes = 0, 0
        with self._open() as stream:
            while block := stream.read(_BLOCK_CHARACTERS):
                parts = block.split('"') if quotes_span_lines else [block]
                rows += "".join(parts[inside_quotes::2]).count("\n")
                inside_quotes = (inside_quotes + len(parts) - 1) % 2
                limits.check_rows(rows - 1)  # One may be the header.

    def _open(self) -> io.TextIOWrapper:
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        return io.TextIOWrapper(self.source.open(), "utf-8-sig" if is_utf8 else self.encoding)


def decode(source: Source, given: str | None) -> TextFile:
    declared = given or _evident_encoding(source)
    line = _undecodable_line(source, declared or "utf-8")
    if line is None:
        return TextFile(source, declared or "utf-8")
    if declared is None and _is_western(source):
        return TextFile(source, _WESTERN)
    doubt = "" if declared else " and the file does not look like Windows-1252"
    raise TextFocusError(
        f"line {line} is not {declared or 'utf-8'} text{doubt}, or it holds a zero byte. "
        f"Save it as UTF-8, or pass {setting('encoding', 'NAME')}."
    )


def _evident_encoding(source: Source) -> str | None:
    with source.open() as stream:
        start = stream.read(4096)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # In UTF-16 every ASCII character, so every delimiter and line break, has a zero byte.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) // 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _undecodable_line(source: Source, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in source.blocks():
            text = decoder.decode(block)
            if "\0" in text:
                return line + text.count("\n", 0, text.index("\0"))
            line += text.count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    except UnicodeError:
        return line
    return None


def _is_western(source: Source) -> bool:
    return _undecodable_line(source, _WESTERN) is None and not any(
        _UTF8_SEQUENCE.search(block) or _NOT_WESTERN.search(block.decode(_WESTERN))
        for block in source.blocks()
        if not block.isascii()
    )
