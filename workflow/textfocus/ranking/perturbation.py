"""Deletion and insertion: what the model says as the top-ranked groups go, or come."""

from collections.abc import Callable

import numpy as np

# DeYoung et al. (2020) average over these shares of a text's tokens.
_SHARES = np.array([0.01, 0.05, 0.1, 0.2, 0.5])


def perturbation_scores(
    probability: Callable[[np.ndarray], np.ndarray], order: np.ndarray
) -> dict[str, float]:
    """The mean probability over the steps, leaving out the two ends that every order shares.

    `probability` takes coalitions × groups, and `order` has the groups, most important first.
    A faithful order is low on deletion and high on insertion.
    """
    top = np.argsort(order) < np.arange(1, len(order))[:, None]
    deleted, inserted = np.split(probability(np.concatenate([~top, top])), 2)
    return {"deletion": float(deleted.mean()), "insertion": float(inserted.mean())}


def eraser_scores(
    probability: Callable[[np.ndarray], np.ndarray], order: np.ndarray
) -> dict[str, float]:
    """The mean fall in probability without the top tokens, and with only those.

    A faithful order is high on comprehensiveness and low on sufficiency.
    """
    counts = np.ceil((_SHARES * len(order)).round(9))
    top = np.argsort(order) < counts[:, None]
    whole, *rest = probability(np.concatenate([np.ones_like(top[:1]), ~top, top]))
    without, only = np.split(whole - np.array(rest), 2)
    return {"comprehensiveness": float(without.mean()), "sufficiency": float(only.mean())}


def ranked_tokens(values: np.ndarray, seed: int) -> np.ndarray:
    """Highest first. Ties go by lot, or a sparse method would profit from the words' order."""
    return np.lexsort((np.random.default_rng(seed).random(len(values)), -values))
