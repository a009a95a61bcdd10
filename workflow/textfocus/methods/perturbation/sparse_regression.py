"""A linear model of a game from fewer coalitions than players, and the choice of the next ones.

Effects are measured in standard deviations of the observed outputs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_NOISE = 0.25**2  # the share of the outputs' variance that no linear model is expected to explain
_DEGREES_OF_FREEDOM = 3
_STEPS = 12


class Posterior(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray


def sparse_posterior(kept: np.ndarray, outputs: np.ndarray, prior: np.ndarray) -> Posterior:
    """Each effect has a Student's t prior of that squared scale, whose tails let the outputs
    overrule it. Its variances are fitted by expectation-maximisation."""
    design = kept - kept.mean(0)
    observed, variances = (outputs - outputs.mean()) / (outputs.std() or 1), prior
    for _ in range(_STEPS):
        # In the space of the coalitions, of which there are few.
        scaled = design * variances
        gain = np.linalg.solve(scaled @ design.T + _NOISE * np.eye(len(kept)), scaled)
        mean, used = observed @ gain, variances
        squares = mean**2 + variances - (gain * scaled).sum(0)
        variances = (_DEGREES_OF_FREEDOM * prior + squares) / (_DEGREES_OF_FREEDOM + 1)
    return Posterior(mean, np.diag(used) - scaled.T @ gain)


def most_informative(
    candidates: Sequence[np.ndarray], kept: np.ndarray, fits: Sequence[Posterior]
) -> np.ndarray:
    """From each set of candidates, the coalition whose outputs are least certain, once those in
    `kept` and the ones chosen before it are known."""
    covariances, known = [fit.covariance for fit in fits], kept
    for own in candidates:
        contrasts = own - known.mean(0)
        leverages = [contrasts @ covariance for covariance in covariances]
        doubts = np.array([(leverage * contrasts).sum(1) for leverage in leverages])
        best = int(doubts.sum(0).argmax())
        covariances = [
            covariance - np.outer(leverage[best], leverage[best]) / (doubt[best] + _NOISE)
            for covariance, leverage, doubt in zip(covariances, leverages, doubts, strict=True)
        ]
        known = np.vstack([known, own[best]])
    return known[len(kept) :]
