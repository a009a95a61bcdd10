"""An input as the tokens that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np


class Answer(NamedTuple):
    """What a generative model is made to write after an example's tokens."""

    text: str
    token_ids: tuple[int, ...]
    parts: tuple[int, ...]  # each token's sentence


@dataclass(frozen=True)
class Example:
    """A text, a pair or a mosaic to explain. Its arrays have one entry for each token."""

    token_ids: np.ndarray
    text: str  # several texts are joined by line breaks
    offsets: np.ndarray  # start and end in `text`
    segments: np.ndarray  # the number of the token's text, or -1 for a special token
    targets: tuple[int, ...]  # the classes to explain
    seed: int = 0
    groups: np.ndarray | None = None  # the token's word or sentence, where the user asks for those
    token_types: np.ndarray | None = None  # a pair's `token_type_ids`, if the model takes them
    pair_start: int | None = None  # where a pair's second text starts in `text`
    answer: Answer | None = None  # for a generative model

    @property
    def is_text(self) -> np.ndarray:
        return self.segments >= 0

    def pad_special(self, text_values: np.ndarray) -> np.ndarray:
        """Spread values for the text's tokens over all tokens, with zero for special ones."""
        values = np.zeros((*text_values.shape[:-1], len(self.token_ids)), text_values.dtype)
        values[..., self.is_text] = text_values
        return values


def text_starts(texts: Sequence[str]) -> list[int]:
    """Where each of these texts starts in their example's `text`."""
    return list(accumulate((len(text) + 1 for text in texts[:-1]), initial=0))
