"""The surrogate estimator: the Shapley values of a Gaussian process fitted to all coalitions.

Each player has a decay, and the kernel of two coalitions is exp(−the sum of the decays of the
players in which they differ). That is a product over players, so for any grouping the Shapley
values are integrals of polynomials.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize

from textfocus.methods.attribution import Estimate

# Candidates for the sum of all players' decays.
_TOTAL_DECAYS = (0.5, 1, 2, 3, 4.5, 6.5, 9)
JITTER = 1e-7
# Exact up to twice as many groups. Beyond that the integrands are smooth, and it is still ample.
_MOST_NODES = 24
_MOST_STEPS = 15
# A player's log decay has a standard normal prior around the common one, cut off here.
_FURTHEST = 3
_PAIRS_FOR_TUNING = 600
# With fewer, a decay for each player would fit noise.
_PAIRS_FOR_EACH_DECAY = 5


def surrogate_values(
    pairs: np.ndarray, observed: np.ndarray, levels: Sequence[np.ndarray]
) -> list[Estimate]:
    """Estimate each level's values from the pairs' odd parts. The first pair has all players."""
    spread = np.linspace(0, len(pairs) - 1, min(len(pairs), _PAIRS_FOR_TUNING)).astype(int)
    common = common_decays(pairs[spread], observed[spread])
    plain = _posterior(pairs, observed, common, levels)
    if len(spread) < _PAIRS_FOR_EACH_DECAY * pairs.shape[1]:
        return plain
    fitted = _posterior(
        pairs, observed, own_decays(pairs[spread], observed[spread], common), levels
    )
    # The closer fit has the better values, but is too sure of the players that it finds idle.
    return [
        Estimate(own.values, np.maximum(own.stderr, alike.stderr))
        for own, alike in zip(fitted, plain, strict=True)
    ]


def _posterior(
    pairs: np.ndarray, observed: np.ndarray, decays: np.ndarray, levels: Sequence[np.ndarray]
) -> list[Estimate]:
    lower = factor(pairs, decays)
    whitened = solve_triangular(lower, observed, lower=True)
    scale = (whitened**2).mean(0)

    def estimate(level: np.ndarray) -> Estimate:
        covariance = value_covariance(pairs, level, decays)
        explained = solve_triangular(lower, covariance, lower=True, check_finite=False)
        values = explained.T @ whitened
        variance = value_variance(level, decays) - (explained**2).sum(0)
        # The fit passes through f(all) and f(none), so this only removes the jitter's trace.
        values += (2 * observed[0] - values.sum(0)) / len(values)
        return Estimate(values, np.sqrt(np.outer(variance.clip(min=0), scale)))

    return list(map(estimate, levels))


def covariance(pairs: np.ndarray, others: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Return the covariance of the odd parts of two sets of pairs."""
    found = _agreement(pairs, others, decays)
    np.sinh(found, out=found)
    found *= np.exp(-decays.sum() / 2)
    return found


def factor(pairs: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Return the Cholesky factor of the pairs' covariance."""
    own = covariance(pairs, pairs, decays)
    own[np.diag_indices(len(pairs))] *= 1 + JITTER
    return cholesky(own.T, lower=True, overwrite_a=True, check_finite=False)


def value_covariance(pairs: np.ndarray, level: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Return pairs × groups: the covariance of each pair's odd part with each group's value."""
    # A group counts by the decays of its players, where it would count by their number.
    members = np.equal.outer(level, np.arange(level.max() + 1)) * decays[:, None]
    present = pairs @ members
    if_in, if_out = np.exp(present - members.sum(0)), np.exp(-present)
    total = np.zeros_like(if_in)
    for chance, weight in zip(*_quadrature(members.shape[1]), strict=True):
        factors = chance * if_in + (1 - chance) * if_out
        total += weight * factors.prod(1, keepdims=True) / factors
    return (if_in - if_out) * total


def value_variance(level: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Return the variance of each group's value, before any coalition is known."""
    if_flipped = np.exp(-np.bincount(level, decays))
    nodes, weights = _quadrature(len(if_flipped))
    differ = (np.outer(nodes, 1 - nodes) + np.outer(1 - nodes, nodes))[..., None]
    factors = 1 - differ * (1 - if_flipped)
    others = factors.prod(-1, keepdims=True) / factors
    return 2 * (1 - if_flipped) * np.einsum("s,t,stg->g", weights, weights, others)


def common_decays(pairs: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the likeliest decays that are equal for all players."""
    players = pairs.shape[1]
    candidates = (np.full(players, total / players) for total in _TOTAL_DECAYS)
    return max(candidates, key=lambda decays: _log_likelihood(factor(pairs, decays), observed))


def own_decays(pairs: np.ndarray, observed: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Return each player's most probable decay: a few words interact, and most barely matter."""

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
    """Return the log-likelihood of these decays, and its derivative by each."""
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
    """Return it up to a constant, with each output at its best scale."""
    scale = (solve_triangular(lower, observed, lower=True) ** 2).mean(0)
    return -len(lower) / 2 * np.log(scale.clip(min=1e-300)).mean() - np.log(lower.diagonal()).sum()
