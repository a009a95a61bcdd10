"""Shapley values for all levels of a parse, from one budget of coalitions that they share."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.methods.attribution import Estimate
from textfocus.methods.options import NAMED_BUDGETS, Budget, Estimator
from textfocus.methods.shapley.design import rounds, whole_levels
from textfocus.methods.shapley.exact import (
    ValueFunction,
    covered_values,
    group_count,
    is_covered,
    odd_parts,
)
from textfocus.methods.shapley.regression import by_regression
from textfocus.methods.shapley.surrogate import surrogate_values

# The surrogate's memory grows with the square of its coalitions, to about 2 GB here.
_MOST_SURROGATE_COALITIONS = 20_000
# With a tolerance and no number as its budget, a text may take so many times the standard budget.
_TOLERANCE_BUDGETS = 5
# Standard errors from fewer coalitions are too unsure to stop on.
_FEWEST_BEFORE_STOPPING = 150


def fewest_coalitions(levels: Sequence[np.ndarray], estimator: Estimator) -> int:
    """Return the least budget: for each unknown, a pair to fit it and one to measure the error."""
    players = _players(levels)[1].max() + 1
    unknowns = players if estimator == "surrogate" else 1.5 * sum(map(group_count, levels))
    return int(min(2 ** int(players), 4 * unknowns))


def coalitions_within(
    budget: Budget,
    levels: Sequence[np.ndarray],
    estimator: Estimator,
    calls_each: int = 1,
    tolerance: float | None = None,
) -> int:
    """Return how many coalitions a budget of model calls buys. A named one grows with the text."""
    fewest = fewest_coalitions(levels, estimator)
    most_groups = max(map(group_count, levels))
    if isinstance(budget, str) and tolerance:
        standard = coalitions_within("standard", levels, estimator, calls_each)
        return max(standard, min(_TOLERANCE_BUDGETS * standard, _MOST_SURROGATE_COALITIONS))
    if isinstance(budget, str):
        least, per_group = NAMED_BUDGETS[budget]
        return max(least // calls_each, per_group * most_groups, fewest)
    if budget // calls_each < fewest:
        raise TextFocusError(
            f"a budget of {budget} model calls is too small for {most_groups} groups. "
            f"Use at least {fewest * calls_each}."
        )
    return budget // calls_each


def estimate_levels(
    game: ValueFunction,
    levels: Sequence[np.ndarray],
    budget: int,
    estimator: Estimator = "surrogate",
    seed: int = 0,
    tolerance: float | None = None,
) -> list[Estimate]:
    """Estimate each level's values from at most `budget` coalitions of words, none of them twice.

    With a `tolerance`, the surrogate stops once no level's expected error is larger.
    """
    if budget < (fewest := fewest_coalitions(levels, estimator)):
        raise TextFocusError(f"{budget} coalitions are too few for these groups: allow {fewest}.")
    first_words, player_of_word = _players(levels)
    levels = [level[first_words] for level in levels]

    def of_players(present: np.ndarray) -> np.ndarray:
        return game(present[:, player_of_word])

    if estimator == "regression":
        return by_regression(of_players, levels, budget, seed)
    if _MOST_SURROGATE_COALITIONS < budget < 2 ** len(first_words):
        raise TextFocusError(
            f"the surrogate takes at most {_MOST_SURROGATE_COALITIONS:,} coalitions. "
            "Lower the budget, or use the estimator 'regression'."
        )
    if tolerance is None:
        [pairs] = deque(rounds(levels, whole_levels(levels, budget), budget, seed), maxlen=1)
        return from_pairs(pairs, odd_parts(of_players, pairs), levels)
    return _to_tolerance(of_players, levels, budget, seed, tolerance)


def expected_error(estimates: Sequence[Estimate]) -> float:
    """Return the worst level's ratio of its standard errors to its values, both as L2 norms."""
    norms = [(np.linalg.norm(stderr), np.linalg.norm(values)) for values, stderr in estimates]
    return max(float(error / max(size, error)) if error else 0.0 for error, size in norms)


def _to_tolerance(
    game: ValueFunction, levels: Sequence[np.ndarray], budget: int, seed: int, tolerance: float
) -> list[Estimate]:
    """Add coalitions in rounds, until the expected error is within the tolerance."""
    budget = min(budget, _MOST_SURROGATE_COALITIONS)
    least = min(budget, max(_FEWEST_BEFORE_STOPPING, 2 * fewest_coalitions(levels, "surrogate")))
    parts: list[np.ndarray] = []
    for pairs in rounds(levels, whole_levels(levels, least), budget, seed):
        if 2 * len(pairs) >= min(least, budget - 1):
            parts.append(odd_parts(game, pairs[sum(map(len, parts)) :]))
            estimates = from_pairs(pairs, np.concatenate(parts), levels)
            if expected_error(estimates) <= tolerance:
                break
    return estimates if parts else from_pairs(pairs, odd_parts(game, pairs), levels)


def from_pairs(
    pairs: np.ndarray, observed: np.ndarray, levels: Sequence[np.ndarray]
) -> list[Estimate]:
    """Return exact values for the levels that `pairs` covers, and the surrogate's for the rest."""
    covered = [is_covered(level, pairs) for level in levels]
    sampled = [level for level, is_whole in zip(levels, covered, strict=True) if not is_whole]
    estimates = iter(surrogate_values(pairs, observed, sampled) if sampled else [])
    return [
        covered_values(pairs, observed, level) if is_whole else next(estimates)
        for level, is_whole in zip(levels, covered, strict=True)
    ]


def _players(levels: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each player's first word, and each word's player. Words never parted are one."""
    _, first, player = np.unique(np.array(levels).T, axis=0, return_index=True, return_inverse=True)
    return first, player.ravel()
