"""The surrogate's kernel: exp(−the sum of the decays of the players in which coalitions differ).

It is a product over players, so for any grouping its Shapley values are integrals of polynomials.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize

# Candidates for the sum of all players' decays.
_TOTAL_DECAYS = (0.5, 1, 2, 3, 4.5, 6.5, 9)
JITTER = 1e-7
# Exact up to twice as many groups. Beyond that the integrands are smooth, and it is still ample.
_MOST_NODES = 24
_MOST_STEPS = 15
# A player's log decay has a standard normal prior around the common one, cut off here.
_FURTHEST = 3


def covariance(pairs: np.ndarray, others: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """That of (f(S) − f(complement of S)) / 2, between two sets of pairs."""
    found = _agreement(pairs, others, decays)
    np.sinh(found, out=found)
    found *= np.exp(-decays.sum() / 2)
    return found


def factor(pairs: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the pairs' covariance."""
    own = covariance(pairs, pairs, decays)
    own[np.diag_indices(len(pairs))] *= 1 + JITTER
    return cholesky(own.T, lower=True, overwrite_a=True, check_finite=False)


def value_covariance(pairs: np.ndarray, grouping: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Pairs × groups: the Shapley values of the kernel that is centred on each pair."""
    # A group counts by the decays of its players, where it would count by their number.
    members = np.equal.outer(grouping, np.arange(grouping.max() + 1)) * decays[:, None]
    present = pairs @ members
    if_in, if_out = np.exp(present - members.sum(0)), np.exp(-present)
    total = np.zeros_like(if_in)
    for chance, weight in zip(*_quadrature(members.shape[1]), strict=True):
        factors = chance * if_in + (1 - chance) * if_out
        total += weight * factors.prod(1, keepdims=True) / factors
    return (if_in - if_out) * total


def value_variance(grouping: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """That of each group's Shapley value, before any coalition is known."""
    if_flipped = np.exp(-np.bincount(grouping, decays))
    nodes, weights = _quadrature(len(if_flipped))
    differ = (np.outer(nodes, 1 - nodes) + np.outer(1 - nodes, nodes))[..., None]
    factors = 1 - differ * (1 - if_flipped)
    others = factors.prod(-1, keepdims=True) / factors
    return 2 * (1 - if_flipped) * np.einsum("s,t,stg->g", weights, weights, others)


def common_decays(pairs: np.ndarray, observed: np.ndarray) -> np.ndarray:
    players = pairs.shape[1]
    candidates = (np.full(players, total / players) for total in _TOTAL_DECAYS)
    return max(candidates, key=lambda decays: _log_likelihood(factor(pairs, decays), observed))


def own_decays(pairs: np.ndarray, observed: np.ndarray, common: np.ndarray) -> np.ndarray:
    """The most probable decay for each player: a few words interact, and most barely matter."""

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        decays = common * np.exp(shifts)
        likelihood, slopes = likelihood_and_slopes(pairs, observed, decays)
        return shifts @ shifts / 2 - likelihood, shifts - slopes * decays

    bounds, options = [(-_FURTHEST, _FURTHEST)] * len(common), {"maxiter": _MOST_STEPS}
    fit = minimize(loss, 0 * common, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return common * np.exp(fit.x)


def likelihood_and_slopes(
    pairs: np.ndarray, observed: np.ndarray, decays: np.ndarray
) -> tuple[float, np.ndarray]:
    lower, signs = factor(pairs, decays), np.where(pairs, 1.0, -1.0)
    inverse = cho_solve((lower, True), np.eye(len(pairs)), check_finite=False)
    solved = inverse @ observed
    scale = (solved * observed).mean(0).clip(min=1e-300)
    weights = (solved / scale) @ solved.T / observed.shape[1] - inverse
    weights *= np.exp(-decays.sum() / 2) / 4
    agreement = _agreement(pairs, pairs, decays)
    by_player = (signs * ((weights * np.cosh(agreement)) @ signs)).sum(0)
    return _log_likelihood(lower, observed), by_player - (weights * np.sinh(agreement)).sum()


def _agreement(pairs: np.ndarray, others: np.ndarray, decays: np.ndarray) -> np.ndarray:
    return (np.where(pairs, 1.0, -1.0) * decays / 2) @ np.where(others, 1.0, -1.0).T


def _quadrature(groups: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(min(groups // 2 + 1, _MOST_NODES))
    return (nodes + 1) / 2, weights / 2


def _log_likelihood(lower: np.ndarray, observed: np.ndarray) -> float:
    """Up to a constant, with each output at its best scale."""
    scale = (solve_triangular(lower, observed, lower=True) ** 2).mean(0)
    return -len(lower) / 2 * np.log(scale.clip(min=1e-300)).mean() - np.log(lower.diagonal()).sum()
