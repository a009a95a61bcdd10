"""A mosaic design, with the variations that the studies make of it."""

from collections.abc import Sequence
from typing import Literal

from textfocus.core.settings import Settings, SpecialToken


class Layout(Settings):
    size: int
    pool: Literal["correct", "wrong"]
    separator: SpecialToken
    both_classes: bool = True
    reverse: bool = False
    # If given, each text is repeated, in one mosaic for each of these sizes and separators.
    repeats: Sequence[tuple[int, SpecialToken]] = ()
    # A task whose texts' lengths the pool imitates.
    lengths_of: str | None = None

    @property
    def drawn_size(self) -> int:
        """The texts drawn at a time. To repeat a text, two are drawn and the target's is kept."""
        return 2 if self.repeats else self.size

    def draws(self, mosaics: int) -> int:
        """How many draws make so many mosaics. With `repeats`, one draw makes several."""
        return -(-mosaics // (len(self.repeats) or 1))
