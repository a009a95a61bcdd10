"""Turn bytes into text."""

import io
import re
from functools import partial
from itertools import chain, takewhile
from operator import eq
from typing import NamedTuple

import chardet

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.core.terminal import printable

# The commonest encoding after UTF-8. It wins unless chardet's confidence in another leads by more.
_COMMONEST, _TIE = "windows-1252", 0.02
# If more of the non-ASCII lines than this are UTF-8, the file mixes encodings or is damaged.
_UTF8_BY_CHANCE = 0.05
_EXCERPT = re.compile(r"\w{0,20}[^\x00-\x7f].{0,30}")


class EncodedText(NamedTuple):
    """A file's bytes with their encoding. They are decoded as a stream, since they may be many."""

    content: bytes
    encoding: str
    notice: str | None = None  # for the user, if the encoding was detected and is not UTF-8

    def open(self, newline: str | None = None) -> io.TextIOWrapper:
        """Stream the characters after any byte-order mark. `newline` is as for Python's `open`."""
        stream = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline=newline)
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        return stream


def to_text(content: bytes, source: str) -> str:
    """Return the whole text as it was typed, and log a detected encoding. `source` names it."""
    try:
        text = decode(content, None, "save it as UTF-8")
    except TextFocusError as error:
        raise TextFocusError(f"{source}: {error}") from None
    if text.notice:
        log.warning("%s", printable(f"{source}: {text.notice}"))
    return text.open(newline="").read()


def decode(content: bytes, encoding: str | None, remedy: str) -> EncodedText:
    """Read `content` in the given encoding, or else as UTF-8, or else as chardet finds likeliest.

    The caller must show the result's `notice` to the user. It ends with `remedy`, as does an error.
    """
    text = EncodedText(content, encoding or "utf-8")
    if _is_valid(text):
        return text
    if encoding is None and (found := _detect(content, remedy)):
        return found
    valid = re.split("[\ufffd\0]", content.decode(text.encoding, "replace"), maxsplit=1)[0]
    line = valid.count("\n") + 1
    raise TextFocusError(
        f"line {line} is not {text.encoding} text, or holds a zero byte. To read it, {remedy}."
    )


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _detect(content: bytes, remedy: str) -> EncodedText | None:
    """Return the likeliest reading, with a notice that shows it beside the commonest or a tie."""
    # Only these lines tell encodings apart. UTF-16, known by its zeros, cannot be cut into lines.
    lines = [] if b"\0" in content else [one for one in content.splitlines() if not one.isascii()]
    if sum(map(is_utf8, lines)) > _UTF8_BY_CHANCE * len(lines):
        return None  # any other encoding would garble those lines
    guesses = chardet.detect_all(
        b"\n".join(lines) or content, ignore_threshold=True, prefer_superset=True
    )
    least = guesses[0]["confidence"] - _TIE
    tied = [
        name.lower() for one in guesses if (name := one["encoding"]) and one["confidence"] >= least
    ]
    tied.sort(key=lambda name: name != _COMMONEST)
    readings = filter(_is_valid, (EncodedText(content, name) for name in tied))
    if (best := next(readings, None)) is None:
        return None
    rivals = chain(filter(_is_valid, [EncodedText(content, _COMMONEST)]), readings)
    contrasts = (_contrast(best, rival) for rival in rivals if rival.encoding != best.encoding)
    evidence = next(filter(None, contrasts), _sample(best))
    notice = f"Read as {best.encoding}{evidence}. If that looks wrong, {remedy}."
    return best._replace(notice=notice)


def _sample(text: EncodedText) -> str:
    """Quote the first characters outside ASCII, for a notice."""
    excerpt = next(filter(None, map(_EXCERPT.search, text.open())), None)
    return f", as in {excerpt[0]!r}" if excerpt else ""


def _contrast(text: EncodedText, rival: EncodedText) -> str | None:
    """Quote the first place where two readings differ, for a notice."""
    for lines in zip(text.open(), rival.open(), strict=False):
        if lines[0] != lines[1]:
            start = max(0, sum(takewhile(bool, map(eq, *lines))) - 20)
            ours, theirs = (line[start : start + 50].strip() for line in lines)
            return f", as in {ours!r}, where {rival.encoding} would give {theirs!r}"
    return None


def _is_valid(text: EncodedText) -> bool:
    try:
        return not any("\0" in part for part in iter(partial(text.open().read, 2**20), ""))
    except UnicodeError:
        return False
