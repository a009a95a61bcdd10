"""How often a short file in a legacy encoding is read rightly, refused or misread.

The texts are the translated messages of the programs on this machine, from gettext's catalogues.
"""

import argparse
import gettext
import random
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from textfocus.core.encodings import decode
from textfocus.core.errors import TextFocusError

_WESTERN = ["es", "fr", "de", "pt", "it", "nl", "sv", "da", "fi", "ca"]
# Each kind of file has languages, with an encoding for each.
KINDS = {
    "Western": [(language, "cp1252") for language in _WESTERN],
    "English, with a few marks": [("en", "cp1252")],
    "Baltic": [("lt", "cp1257"), ("lv", "cp1257"), ("et", "cp1257")],
    "Hungarian": [("hu", "cp1250")],
    "Czech": [("cs", "cp1250")],
    "Polish": [("pl", "cp1250")],
    "Turkish": [("tr", "cp1254")],
    "Cyrillic, Greek": [("ru", "cp1251"), ("uk", "cp1251"), ("el", "cp1253")],
    "East Asian": [("ja", "cp932"), ("zh_CN", "gbk"), ("ko", "cp949"), ("zh_TW", "big5")],
    "Latin-2": [(language, "iso8859-2") for language in ("cs", "pl", "hu")],
    "Mac, DOS": [(language, page) for language in _WESTERN for page in ("mac_roman", "cp850")],
}
_PLAIN = ["Great film", "Awful plot", "Loved it", "Would not return", "The service was slow"]
_MARKED = ["It’s fine", "A café to avoid", "Costs £20", "“Great” they said", "So naïve", "Only 5 €"]
_MARKED += ["Good – not great", "Well… no", "A cliché", "Beyoncé shines", "It was 30° out"]
_PROSE = re.compile(r'[^%\n;"<>_=\[/\\-]{13,69}')


@cache
def messages(locales: Path, language: str, encoding: str) -> list[str]:
    """The language's short messages that need this encoding."""
    found: set[str] = set()
    for path in locales.glob(f"{language}/LC_MESSAGES/*.mo"):
        if not path.name.startswith(("iso", "xkey")):  # lists of names
            with path.open("rb") as file, suppress(OSError, ValueError, IndexError):
                found.update(
                    map(str.strip, vars(gettext.GNUTranslations(file))["_catalog"].values())
                )
    fit = (one for one in found if one.encode(encoding, "replace").decode(encoding) == one)
    return sorted(one for one in fit if _PROSE.fullmatch(one) and not one.isascii())


def outcome(text: str, encoding: str) -> str:
    try:
        read = decode(text.encode(encoding), None, "name it").open().read()
    except TextFocusError:
        return "refused"
    return "right" if read == text else "misread"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--files", type=int, default=200, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    draw = random.Random(options.seed)
    print("| Files | Right | Refused | Misread |\n|---|---|---|---|")
    for kind, languages in KINDS.items():
        counts: Counter[str] = Counter()
        for language, encoding in draw.choices(languages, k=options.files):
            texts = _MARKED if language == "en" else messages(options.locales, language, encoding)
            if not texts:
                raise SystemExit(f"{options.locales} has no messages in {language}.")
            rows = draw.choices(texts, k=draw.choice([1, 2, 3, 5, 10, 30]))
            rows += draw.choices(_PLAIN, k=draw.choice([0, 4, 40]))
            draw.shuffle(rows)
            lines = (f"{row};{draw.choice(['positive', 'negative'])}\n" for row in rows)
            counts[outcome("text;label\n" + "".join(lines), encoding)] += 1
        print(f"| {kind} | {counts['right']} | {counts['refused']} | {counts['misread']} |")


if __name__ == "__main__":
    main()
