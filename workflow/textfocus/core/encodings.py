"""Turn bytes into text."""

import io
import re
from functools import partial
from typing import NamedTuple

import chardet

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.core.terminal import printable

_ASCII_BYTES = 200
_SAMPLE = re.compile(r"\w{0,20}[^\x00-\x7f].{0,30}")
# If more of the non-ASCII lines than this are UTF-8, the file mixes encodings or is damaged.
_UTF8_BY_CHANCE = 0.05


class EncodedText(NamedTuple):
    content: bytes
    encoding: str
    notice: str | None = None  # for the user, if the encoding was detected and is not UTF-8

    def open(self, newline: str | None = None) -> io.TextIOWrapper:
        """The characters after any byte-order mark. `newline` is as for Python's `open`."""
        stream = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline=newline)
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        return stream


def to_text(content: bytes, source: str) -> str:
    """The text as it was typed. A detected encoding is logged, under the name `source`."""
    try:
        text = decode(content, None, "save it as UTF-8")
    except TextFocusError as error:
        raise TextFocusError(f"{source}: {error}") from None
    if text.notice:
        log.warning("%s", printable(f"{source}: {text.notice}"))
    return text.open(newline="").read()


def decode(content: bytes, encoding: str | None, remedy: str) -> EncodedText:
    """`content` in the given encoding, or else as UTF-8, or else in the one that chardet detects.

    Show the result's `notice` to the user. It ends with `remedy`, as does an error.
    """
    text = EncodedText(content, encoding or "utf-8")
    if _is_valid(text):
        return text
    if (
        encoding is None
        and (name := _detect(content))
        and _is_valid(found := EncodedText(content, name))
    ):
        sample = next(filter(None, map(_SAMPLE.search, found.open())), None)
        letters = f", as in {sample[0]!r}" if sample else ""
        return EncodedText(
            content, name, f"Read as {name}{letters}. If that looks wrong, {remedy}."
        )
    valid = re.split("[\ufffd\0]", content.decode(text.encoding, "replace"), maxsplit=1)[0]
    line = valid.count("\n") + 1
    raise TextFocusError(
        f"line {line} is not {text.encoding} text, or holds a zero byte. To read it, {remedy}."
    )


def _is_valid(text: EncodedText) -> bool:
    try:
        blocks = iter(partial(text.open().read, 2**20), "")
        return not any("\0" in block for block in blocks)
    except UnicodeError:
        return False


def _detect(content: bytes) -> str:
    if b"\0" not in content:  # UTF-16 and UTF-32 cannot be split into lines as bytes
        lines = content.splitlines(keepends=True)
        telling = [line for line in lines if not line.isascii()]
        utf8 = sum(line.decode(errors="ignore").encode() == line for line in telling)
        if utf8 > _UTF8_BY_CHANCE * len(telling):
            return ""
        # Much plain English would outvote the other letters, but a little settles a lone accent.
        content = b"".join(one for one in lines if one.isascii())[:_ASCII_BYTES] + b"".join(telling)
    # Among the rarer code pages, Baltic included, a few Western accents find false matches.
    era, rare = chardet.EncodingEra.MODERN_WEB, ["cp1257"]
    found = chardet.detect(content, encoding_era=era, exclude_encodings=rare, prefer_superset=True)
    return (found["encoding"] or "").lower()
