"""The one call shape of every attribution method."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier


@dataclass(frozen=True)
class Example:
    """A token sequence to explain. Its arrays have one entry for each token."""

    token_ids: np.ndarray
    text: str
    offsets: np.ndarray  # start and end in `text`
    segments: np.ndarray  # the token's sentence, or -1 for a special token
    targets: tuple[int, ...]
    seed: int = 0
    groups: np.ndarray | None = None  # for methods that keep some tokens together

    @property
    def is_text(self) -> np.ndarray:
        return self.segments >= 0

    def pad_special(self, text_values: np.ndarray) -> np.ndarray:
        """Spread values for the text's tokens over all tokens, with zero for special ones."""
        values = np.zeros((*text_values.shape[:-1], len(self.token_ids)), text_values.dtype)
        values[..., self.is_text] = text_values
        return values


@dataclass(frozen=True)
class Attribution:
    values: np.ndarray  # targets × tokens
    model_calls: int | None = None  # sequences sent forward through the model
    completeness_error: np.ndarray | None = None  # for each target, if the method has a baseline
    converged: np.ndarray | None = None  # for each target, if the method has a stopping rule


# One attribution for each example, in order. Yielding them one by one lets a job show progress.
Method = Callable[["Classifier", Sequence[Example], Any], Iterable[Attribution | np.ndarray]]
