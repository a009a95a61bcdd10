"""Shapley values for all levels, from one budget and one cache."""

from collections.abc import Sequence

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.shapley.exact import exact_values
from textfocus.shapley.game import CachedGame, Estimate, Game
from textfocus.shapley.options import NAMED_BUDGETS, Budget, Estimator
from textfocus.shapley.regression import regression_values
from textfocus.shapley.sampling import draw_sample
from textfocus.shapley.surrogate import Surrogate

# The surrogate's memory grows with the square of its coalitions, to about 2 GB here.
_MOST_SURROGATE_COALITIONS = 20_000


def fewest_coalitions(levels: Sequence[np.ndarray], estimator: Estimator) -> int:
    """Enough for two pairs for each unknown: one to fit it, and one to measure the error."""
    groups = [int(level.max()) + 1 for level in levels]
    players = _players(levels)[1].max() + 1
    unknowns = players if estimator == "surrogate" else 1.5 * sum(groups)
    return int(min(2 ** int(players), 4 * unknowns))


def coalitions_within(
    budget: Budget, levels: Sequence[np.ndarray], estimator: Estimator, calls_each: int = 1
) -> int:
    """What a budget of model calls buys. A named one grows with the number of groups."""
    fewest = fewest_coalitions(levels, estimator)
    most_groups = max(int(level.max()) + 1 for level in levels)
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
) -> list[Estimate]:
    """`levels` has each word's group, for each level. At most `budget` coalitions are evaluated."""
    if budget < (fewest := fewest_coalitions(levels, estimator)):
        raise TextFocusError(f"{budget} coalitions are too few for these groups: allow {fewest}.")
    first_words, player_of_word = _players(levels)
    levels = [level[first_words] for level in levels]
    sample = draw_sample(levels, budget, seed, pooled=estimator == "surrogate")
    use_surrogate = estimator == "surrogate" and any(draws is not None for draws in sample.draws)
    if use_surrogate and 2 * len(sample.pairs) > _MOST_SURROGATE_COALITIONS:
        raise TextFocusError(
            f"the surrogate takes at most {_MOST_SURROGATE_COALITIONS:,} coalitions. "
            "Lower the budget, or use the estimator 'regression'."
        )
    cached = CachedGame(lambda present: game(present[:, player_of_word]))
    cached(np.concatenate([sample.pairs, ~sample.pairs]))  # in one call, so that batches are full
    surrogate = Surrogate(cached, sample.pairs) if use_surrogate else None

    def estimate(level: np.ndarray, draws: np.ndarray | None) -> Estimate:
        if draws is None:
            return exact_values(cached, level)
        return surrogate.values(level) if surrogate else regression_values(cached, level, draws)

    return list(map(estimate, levels, sample.draws))


def _players(levels: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Words that no level parts act as one player: each player's first word, each word's player."""
    _, first, player = np.unique(np.array(levels).T, axis=0, return_index=True, return_inverse=True)
    return first, player.ravel()
