"""The words in which pages and messages speak of a kind of task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    part: str  # what gets a value
    whole: str  # what a mosaic is made of
