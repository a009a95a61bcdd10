"""A figure of highlighted text as plain data, which `svg.py` and `latex.py` both draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from textfocus.pages.highlights import colour_on_white
from textfocus.pages.numbers import number, signed

_KEY_STEPS = 24


class Cell(NamedTuple):
    """A phrase in a figure's tree. It recurs in the column of each of its words."""

    position: int  # within its level
    label: str
    value: float


class Column(NamedTuple):
    """A word of a figure's tree, with the phrase that holds it on each level, from the top down."""

    word: str
    cells: list[Cell]


@dataclass(frozen=True)
class Figure:
    title: str
    texts: Sequence[Mapping[str, Any]]  # in the form that `highlights.py` describes
    tree: Sequence[Column]  # empty if there is none
    largest: float  # the end of the colour scale
    decimals: int
    sides: tuple[str, str]  # what the positive and the negative end of the scale mean
    caption: str

    def colour(self, value: float) -> str:
        return colour_on_white(value, self.largest)

    def number(self, value: float) -> str:
        return number(value, f"+.{self.decimals}f")

    def key(self) -> tuple[str, list[str], str]:
        """The words at the negative end, the colours from there on, and the words at the other."""
        shares = (2 * step / _KEY_STEPS - 1 for step in range(_KEY_STEPS + 1))
        return (
            f"{self.sides[1]} {signed(-self.largest, self.largest)}",
            [colour_on_white(share, 1) for share in shares],
            f"{signed(self.largest, self.largest)} {self.sides[0]}",
        )
