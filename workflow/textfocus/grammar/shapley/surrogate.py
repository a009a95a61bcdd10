"""Shapley values of a Gaussian process fitted to every level's coalitions.

The kernel is ρ^(Hamming distance). It is a product over players, so for any grouping the
surrogate's Shapley values, and their posterior variance, are integrals of polynomials.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from textfocus.grammar.shapley.game import Estimate, Game

# Candidates for −log ρ, times the number of players.
_DECAYS = (0.5, 1, 2, 3, 4.5, 6.5, 9)
_PAIRS_FOR_TUNING = 600
_JITTER = 1e-7
# Exact up to twice as many groups. Beyond that the integrands are smooth, and it is still ample.
_MOST_NODES = 24


class Surrogate:
    def __init__(self, game: Game, pairs: np.ndarray):
        """`pairs` has one side of each evaluated pair, starting with that of all players."""
        self._pairs = pairs
        odd_part = (game(pairs) - game(~pairs)) / 2
        self._total = 2 * odd_part[0]
        spread = np.linspace(0, len(pairs) - 1, min(len(pairs), _PAIRS_FOR_TUNING)).astype(int)
        self._rho = max(
            np.exp(-np.array(_DECAYS) / pairs.shape[1]),
            key=lambda rho: _log_likelihood(_factor(pairs[spread], rho), odd_part[spread]),
        )
        self._factor = _factor(pairs, self._rho)
        self._whitened = solve_triangular(self._factor, odd_part, lower=True)
        self._scale = (self._whitened**2).mean(0)

    def values(self, grouping: np.ndarray) -> Estimate:
        members = np.equal.outer(grouping, np.arange(grouping.max() + 1)).astype(float)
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
        if_in, if_out = self._rho ** (sizes - present), self._rho**present
        total = np.zeros_like(if_in)
        for chance, weight in zip(nodes, weights, strict=True):
            factors = chance * if_in + (1 - chance) * if_out
            total += weight * factors.prod(1, keepdims=True) / factors
        return (if_in - if_out) * total

    def _prior_variance(
        self, sizes: np.ndarray, nodes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        if_flipped = self._rho**sizes
        differ = (np.outer(nodes, 1 - nodes) + np.outer(1 - nodes, nodes))[..., None]
        factors = 1 - differ * (1 - if_flipped)
        others = factors.prod(-1, keepdims=True) / factors
        return 2 * (1 - if_flipped) * np.einsum("s,t,stg->g", weights, weights, others)


def _factor(pairs: np.ndarray, rho: float) -> np.ndarray:
    """The Cholesky factor of the covariance of (f(S) − f(complement of S)) / 2."""
    players = pairs.shape[1]
    signs = np.where(pairs, 1, -1).astype(np.float32)
    distances = ((players - signs @ signs.T) / 2).astype(np.int32)
    powers = rho ** np.arange(players + 1)
    covariance = ((powers - powers[::-1]) / 2)[distances]
    covariance[np.diag_indices(len(pairs))] *= 1 + _JITTER
    return cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)


def _log_likelihood(factor: np.ndarray, observed: np.ndarray) -> float:
    """Up to a constant, with each output at its best scale."""
    scale = (solve_triangular(factor, observed, lower=True) ** 2).mean(0)
    return (
        -len(factor) / 2 * np.log(scale.clip(min=1e-300)).mean() - np.log(factor.diagonal()).sum()
    )


def _quadrature(groups: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(min(groups // 2 + 1, _MOST_NODES))
    return (nodes + 1) / 2, weights / 2
