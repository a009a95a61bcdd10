"""The surrogate's kernel: exp(−the sum of the decays of the players in which coalitions differ)."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize

# Candidates for the sum of all players' decays.
_TOTAL_DECAYS = (0.5, 1, 2, 3, 4.5, 6.5, 9)
_JITTER = 1e-7
_MOST_STEPS = 15
# A player's log decay has a standard normal prior around the common one, cut off here.
_FURTHEST = 3


def factor(pairs: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the covariance of (f(S) − f(complement of S)) / 2."""
    covariance = _agreement(pairs, decays)
    np.sinh(covariance, out=covariance)
    covariance *= np.exp(-decays.sum() / 2)
    covariance[np.diag_indices(len(pairs))] *= 1 + _JITTER
    return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)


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
    agreement = _agreement(pairs, decays)
    by_player = (signs * ((weights * np.cosh(agreement)) @ signs)).sum(0)
    return _log_likelihood(lower, observed), by_player - (weights * np.sinh(agreement)).sum()


def _agreement(pairs: np.ndarray, decays: np.ndarray) -> np.ndarray:
    signs = np.where(pairs, 1.0, -1.0)
    return (signs * decays / 2) @ signs.T


def _log_likelihood(lower: np.ndarray, observed: np.ndarray) -> float:
    """Up to a constant, with each output at its best scale."""
    scale = (solve_triangular(lower, observed, lower=True) ** 2).mean(0)
    return -len(lower) / 2 * np.log(scale.clip(min=1e-300)).mean() - np.log(lower.diagonal()).sum()
