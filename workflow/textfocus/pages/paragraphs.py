"""Text of any script, cut into the runs that a figure sets one by one.

A browser chooses fonts, orders right-to-left text and breaks lines by itself. SVG and LaTeX do not.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import regex

from textfocus.pages.highlights import Piece

# A longer word may break anywhere, so that every word fits a line.
_LONGEST_WORD = 30
_EMOJI = regex.compile(r"[\p{Emoji_Presentation}\p{Emoji_Modifier}\uFE0F]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_IN_ANY_FONT = regex.compile(
    r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Sc}\x00-\u036F\u2000-\u206F\u2122\u2212\p{Cf}]"
)
# Unicode's bidirectional classes as one letter each: left-to-right, right-to-left, a number, and
# what may stand within a number or beside it. Any other is neutral, O.
_DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "w", "ES": "w", "ET": "b"}


class Part(NamedTuple):
    """A highlighted piece of a text. Its position tells it from a neighbour of the same value."""

    position: int
    value: float


class Run(NamedTuple):
    """Characters of one font and one direction."""

    text: str
    parts: Sequence[Part | None]  # for each character
    font: str  # empty for the figure's own
    level: int  # of Unicode's bidirectional algorithm: an odd one runs from right to left


class Paragraph(NamedTuple):
    words: list[list[Run]]  # A line may break between any two. A space is a word of its own.
    is_right_to_left: bool


def paragraphs_of(pieces: Sequence[Piece]) -> list[Paragraph]:
    """A paragraph for each line of a highlighted text."""
    lines: list[list[tuple[str, Part | None]]] = [[]]
    for position, piece in enumerate(pieces):
        text, part = (
            (piece, None) if isinstance(piece, str) else (piece[0], Part(position, piece[1]))
        )
        for character in unicodedata.normalize("NFC", text).replace("\t", " "):
            if character == "\n":
                lines.append([])
            else:
                lines[-1].append((character, part))
    return [_paragraph("".join(c for c, _ in line), [part for _, part in line]) for line in lines]


def plain_paragraph(text: str) -> Paragraph:
    """The paragraph of one line that has no highlights."""
    return paragraphs_of([text])[0]


def left_to_right(runs: Sequence[Run]) -> list[Run]:
    """A line's runs in the order in which they stand on paper."""

    def turned(line: Sequence[Run], level: int) -> list[Run]:
        groups = groupby(line, key=lambda run: run.level >= level)
        return [run for turns, group in groups for run in list(group)[:: -1 if turns else 1]]

    return turned(turned(runs, 2), 1)


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _paragraph(text: str, parts: Sequence[Part | None]) -> Paragraph:
    letters = regex.findall(r"\X", text)  # what a reader takes for one character
    edges = [0, *accumulate(map(len, letters))]
    levels, is_right_to_left = _levels(letters)
    region = "JP" if _KANA.search(text) else "SC"
    words: list[list[Run]] = []
    length = 0
    for index, (letter, level) in enumerate(zip(letters, levels, strict=True)):
        if not index or length == _LONGEST_WORD or _may_break(letters[index - 1], letter):
            words.append([])
            length = 0
        length += 1
        run = Run(letter, parts[edges[index] : edges[index + 1]], _font_for(letter, region), level)
        last = words[-1][-1] if words[-1] else None
        if last and (last.font, last.level) == (run.font, run.level):
            words[-1][-1] = run._replace(text=last.text + letter, parts=[*last.parts, *run.parts])
        else:
            words[-1].append(run)
    return Paragraph(words, is_right_to_left)


def _may_break(before: str, after: str) -> bool:
    """Beside a space, and between wide characters unless punctuation clings to one of them."""
    if " " in (before, after):
        return True
    opens = unicodedata.category(before[0]) in ("Ps", "Pi")
    closes = unicodedata.category(after[0]) in ("Pe", "Pf", "Po")
    return (is_wide(before[0]) or is_wide(after[0])) and not opens and not closes


def _font_for(letter: str, region: str) -> str:
    """The Noto font of the letter's script. Unicode begins a letter's name with its script's."""
    if _EMOJI.search(letter):
        return "Noto Color Emoji"
    if is_wide(letter[0]):
        return f"Noto Sans CJK {region}"
    if _IN_ANY_FONT.match(letter):
        return ""
    if letter[0].isalpha() or letter[0] < "\u2000":
        return f"Noto Sans {unicodedata.name(letter[0], 'Symbols').split()[0].title()}"
    return "DejaVu Sans"


def _levels(letters: Sequence[str]) -> tuple[list[int], bool]:
    """Each letter's level, and whether the paragraph runs from right to left.

    This is Unicode's bidirectional algorithm without overrides, which a figure spells out, and
    without the pairing of brackets.
    """
    kinds = "".join(_DIRECTIONS.get(unicodedata.bidirectional(each[0]), "O") for each in letters)
    base = next((kind for kind in kinds if kind in "LR"), "L")
    kinds = re.sub(r"(?<!b)b*N(?:w?N)*b*", lambda number: "N" * len(number[0]), kinds)
    kinds = re.sub(r"[wb]", "O", f"{base}{kinds}{base}")
    kinds = re.sub(r"L[^R]*", lambda stretch: stretch[0].replace("N", "L"), kinds)
    kinds = re.sub(r"(?<=L)O+(?=L)", lambda neutrals: "L" * len(neutrals[0]), kinds)
    kinds = re.sub(r"(?<=[RN])O+(?=[RN])", lambda neutrals: "R" * len(neutrals[0]), kinds)
    levels = {"L": 2 if base == "R" else 0, "R": 1, "N": 2}
    return [levels[kind] for kind in kinds[1:-1].replace("O", base)], base == "R"
