"""Turn bytes into text."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import chardet

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.core.terminal import printable

# What spreadsheets and editors save. Among all its encodings, chardet finds many false matches.
_CANDIDATES = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "koi8-u"),
    *("iso8859-2", "mac_roman", "cp850"),
)
# Western Windows is by far the commonest of them, so its confidence counts for more.
_WEIGHTS = {"windows-1252": 1.2}
# Another reading is a tie, or else worth showing, if it has this share of the best confidence.
_TIED, _WORTH_SHOWING = 0.85, 0.7
# If more of the non-ASCII lines than this are UTF-8, the file mixes encodings or is damaged.
_UTF8_BY_CHANCE = 0.05
_ZERO = re.compile("\0")
_CONTROL = re.compile("[\0\x80-\x9f]")  # what a wrong encoding makes of Windows' quotes and dashes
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

    Two readings that are about as likely are an error, which shows both. The caller must show the
    result's `notice` to the user. It ends with `remedy`, as does an error.
    """
    text = EncodedText(content, encoding or "utf-8")
    if _is_valid(text):
        return text
    if encoding is None and not _is_partly_utf8(content) and (found := _detect(content, remedy)):
        return found
    valid = re.split("[\ufffd\0]", content.decode(text.encoding, "replace"), maxsplit=1)[0]
    line = valid.count("\n") + 1
    raise TextFocusError(
        f"line {line} is not {text.encoding} text, or holds a zero byte. To read it, {remedy}."
    )


def _detect(content: bytes, remedy: str) -> EncodedText | None:
    """Return the likeliest reading, with a notice that shows it beside any close rival."""
    readings = _readings(content)
    best, confidence = next(readings, (None, 0))
    if best is None:
        return None
    excerpt = next(filter(None, map(_EXCERPT.search, best.open())), None)
    evidence = f", as in {excerpt[0]!r}" if excerpt else ""
    for rival, rivals_confidence in readings:
        if difference := _first_difference(best, rival):
            line, ours, theirs = difference
            if rivals_confidence >= _TIED * confidence:
                raise TextFocusError(
                    f"line {line} could be {ours!r} ({best.encoding}) or {theirs!r} "
                    f"({rival.encoding}). To choose, {remedy}."
                )
            evidence = f", as in {ours!r}, where {rival.encoding} would give {theirs!r}"
            break
    notice = f"Read as {best.encoding}{evidence}. If that looks wrong, {remedy}."
    return best._replace(notice=notice)


def _readings(content: bytes) -> Iterator[tuple[EncodedText, float]]:
    """Yield the likely readings with their confidences, the best first."""
    # chardet judges only a file's first 16 KB, and lines of ASCII would drown the others there.
    sample = b"".join(_other_than_ascii(content))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CANDIDATES)
    named = ((guess["encoding"].lower(), guess) for guess in guesses if guess["encoding"])
    confidences = {name: guess["confidence"] * _WEIGHTS.get(name, 1) for name, guess in named}
    for name, confidence in sorted(confidences.items(), key=lambda item: -item[1]):
        is_likely = confidence >= _WORTH_SHOWING * max(confidences.values())
        if is_likely and _is_valid(text := EncodedText(content, name), _CONTROL):
            yield text, confidence


def _first_difference(one: EncodedText, other: EncodedText) -> tuple[int, str, str] | None:
    """Return the number of the first line that two readings differ on, and an excerpt of each."""
    for number, (ours, theirs) in enumerate(zip(one.open(), other.open(), strict=False), 1):
        if ours != theirs:
            same = takewhile(bool, map(eq, ours, theirs))
            start = max(0, sum(same) - 20)
            return number, ours[start : start + 50].strip(), theirs[start : start + 50].strip()
    return None


def _is_valid(text: EncodedText, forbidden: re.Pattern[str] = _ZERO) -> bool:
    try:
        return not any(map(forbidden.search, iter(partial(text.open().read, 2**20), "")))
    except UnicodeError:
        return False


def _other_than_ascii(content: bytes) -> list[bytes]:
    """Return the lines whose reading depends on the encoding."""
    if b"\0" in content:  # UTF-16 and UTF-32 cannot be cut into lines before they are decoded
        return [content]
    return [line for line in content.splitlines(keepends=True) if not line.isascii()]


def _is_partly_utf8(content: bytes) -> bool:
    """Tell a damaged or mixed file, whose UTF-8 lines any other encoding would garble."""
    lines = [] if b"\0" in content else _other_than_ascii(content)
    valid = sum(line.decode(errors="ignore").encode() == line for line in lines)
    return valid > _UTF8_BY_CHANCE * len(lines)
