"""Batches within a budget of tokens, which is halved when a device runs out of memory."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log

# How sequences of different lengths share a batch: end to end, padded, or not at all. With
# "alone", not even those of one length do.
Sharing = Literal["packed", "padded", "none", "alone"]

# How CUDA and MPS say it, and how the CPU does.
_SIGNS = ("out of memory", "can't allocate memory")
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16384
# Of the budget. More padding than this would cost more than starting another batch.
_CPU_PADDING_SHARE, _GPU_PADDING_SHARE = 1 / 16, 1 / 2

_Result = TypeVar("_Result")


class Budgeted(Protocol):
    device: Any
    batch_tokens: int


def default_budget(device: Any) -> int:
    """The most tokens that one batch holds on this device, unless the user says otherwise."""
    return _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS


def batches(lengths: np.ndarray, budget: int) -> Iterator[slice]:
    """Runs of the sequences, in their own order, that hold at most `budget` tokens."""
    start = 0
    while start < len(lengths):
        stop = start + _first_packed(lengths[start:], budget)
        yield slice(start, stop)
        start = stop


def in_batches(
    work: Callable[[np.ndarray], Sequence[_Result]],
    lengths: Sequence[int],
    owner: Budgeted,
    sharing: Sharing,
) -> list[_Result]:
    """Runs `work` on batches of sequences of like length, and returns the results in order.

    `work` gets the indices of a batch's sequences, and returns a result for each.
    """
    sizes, results = np.array(lengths, dtype=int), dict[int, _Result]()
    waiting = np.argsort(sizes, kind="stable")
    while len(waiting):
        batch = waiting[: _first_sorted(sizes[waiting], owner, sharing)]
        try:
            results.update(zip(batch.tolist(), work(batch), strict=True))
        except RuntimeError as error:
            halve_batches(owner, error)
            continue
        waiting = waiting[len(batch) :]
    return [results[number] for number in range(len(sizes))]


def _first_packed(lengths: np.ndarray, budget: int) -> int:
    """How many sequences go first. Batches are of even size, so that none is left with a few."""
    ends = lengths.cumsum()
    even = np.searchsorted(ends, ends[-1] / ceil(ends[-1] / budget)) + 1
    return max(1, int(min(even, np.searchsorted(ends, budget, side="right"))))


def _first_sorted(lengths: np.ndarray, owner: Budgeted, sharing: Sharing) -> int:
    if sharing == "alone":
        return 1
    budget = owner.batch_tokens
    lengths = lengths[: _first_packed(lengths, budget)]
    if sharing == "packed":
        return len(lengths)
    share = _CPU_PADDING_SHARE if owner.device.type == "cpu" else _GPU_PADDING_SHARE
    padded = lengths * np.arange(1, len(lengths) + 1)
    most_padding = share * budget if sharing == "padded" else 0
    return max(1, int(((padded <= budget) & (padded - lengths.cumsum() <= most_padding)).sum()))


def halve_batches(owner: Budgeted, error: RuntimeError) -> None:
    """Halves the budget after running out of memory. Any other error is raised again."""
    if not any(sign in str(error) for sign in _SIGNS):
        raise error
    if owner.batch_tokens == 1:
        raise TextFocusError(
            f"{owner.device} runs out of memory on the smallest batch. Free some, use "
            "shorter inputs, or choose another `device`."
        ) from None
    owner.batch_tokens //= 2
    log.info("Out of memory: going on with %d tokens in a batch.", owner.batch_tokens)


def padded(sequences: Sequence[np.ndarray]) -> np.ndarray:
    """The sequences as rows of one array. Each repeats its last entry, so no PAD is needed."""
    table = np.empty((len(sequences), max(map(len, sequences))), dtype=np.int64)
    for row, sequence in zip(table, sequences, strict=True):
        row[: len(sequence)], row[len(sequence) :] = sequence, sequence[-1]
    return table
