"""The regression's coalitions: random draws for all levels, under one budget.

They come in complementary pairs, since Shapley values depend only on f(S) − f(complement of S).
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textfocus.methods.shapley.exact import all_coalitions

# A level is enumerated if that takes at most this share of the budget.
_ENUMERATED_SHARE = 0.3


class Sample(NamedTuple):
    pairs: np.ndarray  # one side of each distinct pair, over players; the first has all present
    draws: list[np.ndarray | None]  # each level's own draws, over its groups; None if enumerated


def draw_sample(levels: Sequence[np.ndarray], budget: int, seed: int) -> Sample:
    """`levels` has each player's group, for each level. `budget` counts coalitions."""
    groups = [int(level.max()) + 1 for level in levels]
    pairs: dict[bytes, np.ndarray] = {}

    def add(present: np.ndarray) -> None:
        side = present if present[0] else ~present
        pairs.setdefault(side.tobytes(), side)

    add(np.ones(len(levels[0]), dtype=bool))
    limit = budget if 2 ** len(levels[0]) <= budget else _ENUMERATED_SHARE * budget
    streams = {}
    for index, (level, count) in enumerate(zip(levels, groups, strict=True)):
        if 2**count <= max(limit, 2):
            for coalition in all_coalitions(count)[:, level]:
                add(coalition)
        else:
            streams[index] = _distinct_pairs(count, np.random.default_rng([seed, count]))

    draws: dict[int, list[np.ndarray]] = {index: [] for index in streams}
    turns = [(0.0, index) for index in streams]
    while turns and 2 * len(pairs) + 2 <= budget:
        _, index = heapq.heappop(turns)
        draws[index].append(next(streams[index]))
        add(draws[index][-1][levels[index]])
        if len(draws[index]) == 2 ** (groups[index] - 1) - 1:
            del draws[index]
        else:
            heapq.heappush(turns, (len(draws[index]) / groups[index], index))
    return Sample(
        np.array(list(pairs.values())),
        [
            np.array(draws[index], dtype=bool).reshape(-1, count) if index in draws else None
            for index, count in enumerate(groups)
        ],
    )


def pair_count(groups: int, size: int) -> int:
    """How many pairs have a smaller side of this size."""
    return math.comb(groups, size) // (2 if 2 * size == groups else 1)


def _distinct_pairs(groups: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The smaller side of every pair once, going round the sizes so that all are equally common."""
    seen: set[bytes] = set()
    drawn: Counter[int] = Counter()
    sizes = list(range(1, groups // 2 + 1))
    while sizes := [size for size in sizes if drawn[size] < pair_count(groups, size)]:
        for size in rng.permutation(sizes).tolist():
            present = rng.permutation(groups) < size
            while present.tobytes() in seen:
                present = rng.permutation(groups) < size
            seen.update((present.tobytes(), (~present).tobytes()))
            drawn[size] += 1
            yield present
