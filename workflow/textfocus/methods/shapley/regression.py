"""The regression estimator, which is the paper's: KernelSHAP on each level's own draws.

Each draw is weighted by the Shapley kernel over its sampling probability (Leverage SHAP, arXiv
2410.01917). Other levels' coalitions follow other distributions, and would bias it.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from textfocus.methods.attribution import Estimate
from textfocus.methods.shapley.exact import (
    ValueFunction,
    all_coalitions,
    covered_values,
    group_count,
    odd_parts,
)

# A level is enumerated if that takes at most this share of the budget.
_ENUMERATED_SHARE = 0.3


def by_regression(
    game: ValueFunction, levels: Sequence[np.ndarray], budget: int, seed: int
) -> list[Estimate]:
    """Estimate each level's values from at most `budget` coalitions in all."""
    pairs, draws = _draw(levels, budget, seed)
    observed = odd_parts(game, pairs)
    of_coalition = dict(
        zip(map(bytes, np.vstack([pairs, ~pairs])), np.vstack([observed, -observed]), strict=True)
    )

    def estimate(number: int, level: np.ndarray) -> Estimate:
        if number not in draws:
            return covered_values(pairs, observed, level)
        own = np.array([of_coalition[bytes(draw[level])] for draw in draws[number]])
        return regression_values(np.array(draws[number]), own, change=2 * observed[0])

    return [estimate(number, level) for number, level in enumerate(levels)]


def regression_values(draws: np.ndarray, observed: np.ndarray, change: np.ndarray) -> Estimate:
    """Fit values that add up to `change` to the odd parts of `draws`, which is draws × groups."""
    groups = draws.shape[1]
    even_share = change / groups
    sizes = draws.sum(1)
    drawn = np.bincount(sizes)[sizes]
    weights = np.where(2 * sizes == groups, 0.5, 1) / (sizes * (groups - sizes) * drawn)

    # Centred, the fit is free, and finds each group's departure from an even share.
    design = draws - sizes[:, None] / groups
    response = observed - (sizes[:, None] - groups / 2) * even_share
    weighted = design.T * weights
    solver = np.linalg.pinv(weighted @ design, rcond=1e-10, hermitian=True) @ weighted
    departures = solver @ response

    # The sandwich estimate, corrected for leverage and for drawing without replacement.
    leverage = np.einsum("dg,gd->d", design, solver)
    undrawn = [1 - int(n) / _pair_count(groups, int(s)) for n, s in zip(drawn, sizes, strict=True)]
    noise = (response - design @ departures) ** 2 * (undrawn / (1 - leverage).clip(1e-6))[:, None]
    return Estimate(even_share + departures, np.sqrt(solver**2 @ noise))


def _draw(
    levels: Sequence[np.ndarray], budget: int, seed: int
) -> tuple[np.ndarray, dict[int, list[np.ndarray]]]:
    """Return the distinct pairs to evaluate, of which the first has all players, and by its number
    the draws of each level that is not enumerated. A level's share follows its count of groups."""
    groups = list(map(group_count, levels))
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
    return np.array(list(pairs.values())), draws


def _pair_count(groups: int, size: int) -> int:
    """Return how many pairs have a smaller side of this size."""
    return math.comb(groups, size) // (2 if 2 * size == groups else 1)


def _distinct_pairs(groups: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the smaller side of every pair once. The sizes take turns, to be equally common."""
    seen: set[bytes] = set()
    drawn: Counter[int] = Counter()
    sizes = list(range(1, groups // 2 + 1))
    while sizes := [size for size in sizes if drawn[size] < _pair_count(groups, size)]:
        for size in rng.permutation(sizes).tolist():
            present = rng.permutation(groups) < size
            while present.tobytes() in seen:
                present = rng.permutation(groups) < size
            seen.update((present.tobytes(), (~present).tobytes()))
            drawn[size] += 1
            yield present
