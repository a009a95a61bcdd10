"""Deletion and insertion: what the model says as the top-ranked groups go, or come."""

from collections.abc import Callable

import numpy as np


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
