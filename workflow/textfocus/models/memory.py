"""Batches within a budget of tokens, which is halved when a device runs out of memory."""

from collections.abc import Iterator
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier

# How CUDA and MPS say it, and how the CPU does.
_SIGNS = ("out of memory", "can't allocate memory")


def first_batch(lengths: np.ndarray, budget: int) -> int:
    """How many sequences go first. Batches are of even size, so that none is left with a few."""
    ends = lengths.cumsum()
    even = np.searchsorted(ends, ends[-1] / ceil(ends[-1] / budget)) + 1
    return max(1, int(min(even, np.searchsorted(ends, budget, side="right"))))


def batches(lengths: np.ndarray, budget: int) -> Iterator[slice]:
    start = 0
    while start < len(lengths):
        stop = start + first_batch(lengths[start:], budget)
        yield slice(start, stop)
        start = stop


def halve_batches(classifier: "Classifier", error: RuntimeError) -> None:
    """Raises, if `error` is of another kind or the batches can get no smaller."""
    if not any(sign in str(error) for sign in _SIGNS):
        raise error
    if classifier.batch_tokens == 1:
        raise TextFocusError(
            f"{classifier.device} runs out of memory on the smallest batch. Free some, use "
            "shorter inputs, or choose another `device`."
        ) from None
    classifier.batch_tokens //= 2
    log.info("Out of memory: going on with %d tokens in a batch.", classifier.batch_tokens)
