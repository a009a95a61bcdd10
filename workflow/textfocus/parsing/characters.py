"""What all parsers agree on about characters: which are visible, and how treebanks spell them."""

import re
import unicodedata

LINE_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
LINE_BREAK_LABEL = "SYM"
CHARACTER_ESCAPE = r"(?ai:-[LR][RSC]B-)|\\+[/*()]"

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_UNESCAPED = {**_BRACKETS, "``": '"', "''": '"', "`": "'"}
_ESCAPE = re.compile(f"{CHARACTER_ESCAPE}|``|''|`")


def is_visible(character: str) -> bool:
    """Return False for white space, and for control and format characters, as of zero width."""
    return not character.isspace() and unicodedata.category(character) not in ("Cc", "Cf")


def unescape(word: str) -> str:
    """Return a treebank's word as it stands in running text: `-LRB-` becomes `(`."""
    return _ESCAPE.sub(lambda escape: _UNESCAPED.get(escape[0].upper(), escape[0][-1]), word)
