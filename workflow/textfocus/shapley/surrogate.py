"""Shapley values of a Gaussian process fitted to every level's coalitions.

The kernel is a product over players, so for any grouping the surrogate's Shapley values, and their
posterior variance, are integrals of polynomials.
"""

import numpy as np
from scipy.linalg import solve_triangular

from textfocus.shapley.game import Estimate, Game
from textfocus.shapley.kernel import common_decays, factor, own_decays

_PAIRS_FOR_TUNING = 600
# With fewer, a decay for each player would fit noise.
_PAIRS_FOR_EACH_DECAY = 25
# Exact up to twice as many groups. Beyond that the integrands are smooth, and it is still ample.
_MOST_NODES = 24


class Surrogate:
    def __init__(self, game: Game, pairs: np.ndarray, alike: bool = False):
        """`pairs` has one side of each evaluated pair, starting with that of all players.

        With `alike`, the players share one decay, however many pairs there are.
        """
        self._pairs = pairs
        odd_part = (game(pairs) - game(~pairs)) / 2
        self._total = 2 * odd_part[0]
        spread = np.linspace(0, len(pairs) - 1, min(len(pairs), _PAIRS_FOR_TUNING)).astype(int)
        self._decays = common_decays(pairs[spread], odd_part[spread])
        if not alike and len(pairs) >= _PAIRS_FOR_EACH_DECAY * pairs.shape[1]:
            self._decays = own_decays(pairs[spread], odd_part[spread], self._decays)
        self._factor = factor(pairs, self._decays)
        self._whitened = solve_triangular(self._factor, odd_part, lower=True)
        self._scale = (self._whitened**2).mean(0)

    def values(self, grouping: np.ndarray) -> Estimate:
        # A group counts by the decays of its players, where it would count by their number.
        members = np.equal.outer(grouping, np.arange(grouping.max() + 1)) * self._decays[:, None]
        nodes, weights = _quadrature(members.shape[1])
        sizes = members.sum(0)
        covariance = self._kernel_values(self._pairs @ members, sizes, nodes, weights)
        explained = solve_triangular(self._factor, covariance, lower=True, check_finite=False)
        values = explained.T @ self._whitened
        variance = self._prior_variance(sizes, nodes, weights) - (explained**2).sum(0)
        # The fit passes through f(all) and f(none), so this only removes the jitter's trace.
        values += (self._total - values.sum(0)) / len(values)
        return Estimate(values, np.sqrt(np.outer(variance.clip(min=0), self._scale)))

    def _kernel_values(
        self, present: np.ndarray, sizes: np.ndarray, nodes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """For each evaluated coalition, the Shapley values of the kernel centred on it."""
        if_in, if_out = np.exp(present - sizes), np.exp(-present)
        total = np.zeros_like(if_in)
        for chance, weight in zip(nodes, weights, strict=True):
            factors = chance * if_in + (1 - chance) * if_out
            total += weight * factors.prod(1, keepdims=True) / factors
        return (if_in - if_out) * total

    def _prior_variance(
        self, sizes: np.ndarray, nodes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        if_flipped = np.exp(-sizes)
        differ = (np.outer(nodes, 1 - nodes) + np.outer(1 - nodes, nodes))[..., None]
        factors = 1 - differ * (1 - if_flipped)
        others = factors.prod(-1, keepdims=True) / factors
        return 2 * (1 - if_flipped) * np.einsum("s,t,stg->g", weights, weights, others)


def _quadrature(groups: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(min(groups // 2 + 1, _MOST_NODES))
    return (nodes + 1) / 2, weights / 2
