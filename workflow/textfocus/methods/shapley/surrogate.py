"""Shapley values of a Gaussian process fitted to every level's coalitions."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from textfocus.methods.shapley.game import Estimate, Game
from textfocus.methods.shapley.kernel import (
    common_decays,
    factor,
    own_decays,
    value_covariance,
    value_variance,
)

_PAIRS_FOR_TUNING = 600
# With fewer, a decay for each player would fit noise.
_PAIRS_FOR_EACH_DECAY = 5


def surrogate_values(game: Game, pairs: np.ndarray, levels: Sequence[np.ndarray]) -> list[Estimate]:
    """`pairs` has one side of each evaluated pair, starting with that of all players."""
    odd_part = (game(pairs) - game(~pairs)) / 2
    spread = np.linspace(0, len(pairs) - 1, min(len(pairs), _PAIRS_FOR_TUNING)).astype(int)
    common = common_decays(pairs[spread], odd_part[spread])
    plain = _posterior(pairs, odd_part, common, levels)
    if len(spread) < _PAIRS_FOR_EACH_DECAY * pairs.shape[1]:
        return plain
    fitted = _posterior(
        pairs, odd_part, own_decays(pairs[spread], odd_part[spread], common), levels
    )
    # The closer fit has the better values, but is too sure of the players that it finds idle.
    return [
        Estimate(own.values, np.maximum(own.stderr, alike.stderr))
        for own, alike in zip(fitted, plain, strict=True)
    ]


def _posterior(
    pairs: np.ndarray, odd_part: np.ndarray, decays: np.ndarray, levels: Sequence[np.ndarray]
) -> list[Estimate]:
    lower = factor(pairs, decays)
    whitened = solve_triangular(lower, odd_part, lower=True)
    scale = (whitened**2).mean(0)

    def estimate(level: np.ndarray) -> Estimate:
        covariance = value_covariance(pairs, level, decays)
        explained = solve_triangular(lower, covariance, lower=True, check_finite=False)
        values = explained.T @ whitened
        variance = value_variance(level, decays) - (explained**2).sum(0)
        # The fit passes through f(all) and f(none), so this only removes the jitter's trace.
        values += (2 * odd_part[0] - values.sum(0)) / len(values)
        return Estimate(values, np.sqrt(np.outer(variance.clip(min=0), scale)))

    return list(map(estimate, levels))
