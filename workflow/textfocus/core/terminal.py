"""Users' text, made safe to print."""

import re
import sys

# C0 and C1 controls, line and paragraph separators, bidirectional controls, lone surrogates, which
# no terminal's encoding can write, and the two characters that XML forbids.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """One line, with the characters that a terminal would act on written as Python escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def writable(line: str) -> str:
    """With escapes for the characters that standard output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)
