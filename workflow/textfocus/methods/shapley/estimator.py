"""Shapley values for all levels, from one budget and one cache."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.methods.options import NAMED_BUDGETS, Budget, Estimator
from textfocus.methods.shapley.design import is_covered, rounds, whole_levels
from textfocus.methods.shapley.exact import exact_values
from textfocus.methods.shapley.game import CachedGame, Estimate, Game
from textfocus.methods.shapley.regression import regression_values
from textfocus.methods.shapley.samples import draw_sample
from textfocus.methods.shapley.surrogate import surrogate_values

# The surrogate's memory grows with the square of its coalitions, to about 2 GB here.
_MOST_SURROGATE_COALITIONS = 20_000
# With a tolerance and no number as its budget, a text may take so many times the standard budget.
_TOLERANCE_BUDGETS = 5
# Standard errors from fewer coalitions are too unsure to stop on.
_FEWEST_BEFORE_STOPPING = 150


def fewest_coalitions(levels: Sequence[np.ndarray], estimator: Estimator) -> int:
    """Enough for two pairs for each unknown: one to fit it, and one to measure the error."""
    groups = [int(level.max()) + 1 for level in levels]
    players = _players(levels)[1].max() + 1
    unknowns = players if estimator == "surrogate" else 1.5 * sum(groups)
    return int(min(2 ** int(players), 4 * unknowns))


def coalitions_within(
    budget: Budget,
    levels: Sequence[np.ndarray],
    estimator: Estimator,
    calls_each: int = 1,
    tolerance: float | None = None,
) -> int:
    """What a budget of model calls buys. A named one grows with the number of groups."""
    fewest = fewest_coalitions(levels, estimator)
    most_groups = max(int(level.max()) + 1 for level in levels)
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
    game: Game,
    levels: Sequence[np.ndarray],
    budget: int,
    estimator: Estimator = "surrogate",
    seed: int = 0,
    tolerance: float | None = None,
) -> list[Estimate]:
    """`levels` has each word's group, for each level. At most `budget` coalitions are evaluated.

    With a `tolerance`, the surrogate stops once no level's expected error is larger.
    """
    if budget < (fewest := fewest_coalitions(levels, estimator)):
        raise TextFocusError(f"{budget} coalitions are too few for these groups: allow {fewest}.")
    first_words, player_of_word = _players(levels)
    levels = [level[first_words] for level in levels]
    cached = CachedGame(lambda present: game(present[:, player_of_word]))
    if estimator == "regression":
        return _by_regression(cached, levels, budget, seed)
    if _MOST_SURROGATE_COALITIONS < budget < 2 ** len(first_words):
        raise TextFocusError(
            f"the surrogate takes at most {_MOST_SURROGATE_COALITIONS:,} coalitions. "
            "Lower the budget, or use the estimator 'regression'."
        )
    if tolerance is None:
        [pairs] = deque(rounds(levels, whole_levels(levels, budget), budget, seed), maxlen=1)
        return from_pairs(cached, levels, pairs)
    return _to_tolerance(cached, levels, budget, seed, tolerance)


def expected_error(estimates: Sequence[Estimate]) -> float:
    """The largest of any level: its standard errors over its values, both as L2 norms."""
    norms = [(np.linalg.norm(stderr), np.linalg.norm(values)) for values, stderr in estimates]
    return max(float(error / max(size, error)) if error else 0.0 for error, size in norms)


def _to_tolerance(
    game: Game, levels: Sequence[np.ndarray], budget: int, seed: int, tolerance: float
) -> list[Estimate]:
    budget = min(budget, _MOST_SURROGATE_COALITIONS)
    least = min(budget, max(_FEWEST_BEFORE_STOPPING, 2 * fewest_coalitions(levels, "surrogate")))
    for pairs in rounds(levels, whole_levels(levels, least), budget, seed):
        if least <= 2 * len(pairs) < budget - 1:
            estimates = from_pairs(game, levels, pairs)
            if expected_error(estimates) <= tolerance:
                return estimates
    return from_pairs(game, levels, pairs)


def from_pairs(game: Game, levels: Sequence[np.ndarray], pairs: np.ndarray) -> list[Estimate]:
    """Exact for the levels that `pairs` covers, and by the surrogate for the rest."""
    game(np.concatenate([pairs, ~pairs]))  # in one call, so that batches are full
    covered = [is_covered(level, pairs) for level in levels]
    sampled = [level for level, is_whole in zip(levels, covered, strict=True) if not is_whole]
    estimates = iter(surrogate_values(game, pairs, sampled) if sampled else [])
    return [
        exact_values(game, level) if is_whole else next(estimates)
        for level, is_whole in zip(levels, covered, strict=True)
    ]


def _by_regression(
    game: Game, levels: Sequence[np.ndarray], budget: int, seed: int
) -> list[Estimate]:
    sample = draw_sample(levels, budget, seed)
    game(np.concatenate([sample.pairs, ~sample.pairs]))
    return [
        exact_values(game, level) if draws is None else regression_values(game, level, draws)
        for level, draws in zip(levels, sample.draws, strict=True)
    ]


def _players(levels: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Words that no level parts act as one player: each player's first word, each word's player."""
    _, first, player = np.unique(np.array(levels).T, axis=0, return_index=True, return_inverse=True)
    return first, player.ravel()
