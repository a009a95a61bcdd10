"""Exact Shapley values, from every coalition."""

import numpy as np
from scipy.special import comb

from textfocus.methods.shapley.game import Estimate, Game


def all_coalitions(groups: int) -> np.ndarray:
    return (np.arange(2**groups)[:, None] >> np.arange(groups) & 1).astype(bool)


def exact_values(game: Game, grouping: np.ndarray) -> Estimate:
    """`grouping` has each player's group."""
    groups = int(grouping.max()) + 1
    present = all_coalitions(groups)
    # A coalition counts for each of its members, and against each group that it lacks.
    sizes = present.sum(1, keepdims=True)
    weights = np.where(present, 1, -1) / (groups * comb(groups - 1, sizes - present))
    values = weights.T @ game(present[:, grouping])
    return Estimate(values, np.zeros_like(values))
