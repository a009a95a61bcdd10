"""Exact Shapley values, from every coalition of a level's groups."""

from collections.abc import Callable

import numpy as np
from scipy.special import comb

from textfocus.methods.attribution import Estimate

# A function from coalitions × players to coalitions × outputs, such as a `Game`.
ValueFunction = Callable[[np.ndarray], np.ndarray]


def group_count(level: np.ndarray) -> int:
    return int(level.max()) + 1


def all_coalitions(groups: int) -> np.ndarray:
    return (np.arange(2**groups)[:, None] >> np.arange(groups) & 1).astype(bool)


def odd_parts(game: ValueFunction, pairs: np.ndarray) -> np.ndarray:
    """Return pairs × outputs. Both sides go in one call, so that the model's batches are full."""
    sides, complements = np.split(game(np.concatenate([pairs, ~pairs])), 2)
    return (sides - complements) / 2


def is_covered(level: np.ndarray, pairs: np.ndarray) -> bool:
    """Return whether `pairs` holds every coalition of the level's groups."""
    return int(_keep_groups_whole(pairs, level).sum()) == 2 ** (group_count(level) - 1)


def exact_values(game: ValueFunction, level: np.ndarray) -> Estimate:
    """Evaluate every coalition of the level's groups, and return the groups' values."""
    pairs = all_coalitions(group_count(level))[1::2, level]
    return covered_values(pairs, odd_parts(game, pairs), level)


def covered_values(pairs: np.ndarray, observed: np.ndarray, level: np.ndarray) -> Estimate:
    """Return the values of a level that `pairs` covers. `observed` has the pairs' odd parts."""
    own, groups = _keep_groups_whole(pairs, level), group_count(level)
    present = pairs[own][:, _first_players(level)]
    # A coalition counts for each of its members, and against each group that it lacks.
    sizes = present.sum(1, keepdims=True)
    weights = np.where(present, 2, -2) / (groups * comb(groups - 1, sizes - present))
    values = weights.T @ observed[own]
    return Estimate(values, np.zeros_like(values))


def _first_players(level: np.ndarray) -> np.ndarray:
    return np.unique(level, return_index=True)[1]


def _keep_groups_whole(pairs: np.ndarray, level: np.ndarray) -> np.ndarray:
    return (pairs == pairs[:, _first_players(level)[level]]).all(1)
