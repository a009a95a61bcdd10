"""Sentence Attribution Stability: Algorithm 1 of Mariotti et al."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike


def rank_biased_overlap(first: ArrayLike, second: ArrayLike, persistence: float) -> float:
    """Webber et al.'s extrapolated RBO, for two orders of the items 0 to n − 1."""
    # An item is in both prefixes from the later of its two ranks on.
    joins = np.maximum(np.argsort(first), np.argsort(second))
    overlaps = np.bincount(joins, minlength=len(joins)).cumsum()
    return _weighted(overlaps / np.arange(1, len(joins) + 1), persistence)


def chance_overlap(length: int, persistence: float) -> float:
    """The mean RBO of two random orders, whose prefixes of d items share d / n of them."""
    return _weighted(np.arange(1, length + 1) / length, persistence)


def _weighted(agreements: np.ndarray, persistence: float) -> float:
    weights = (1 - persistence) * persistence ** np.arange(len(agreements))
    return float(weights @ agreements + persistence ** len(agreements) * agreements[-1])


def attribution_stability(
    values: ArrayLike, segments: ArrayLike, persistence: float
) -> float | None:
    """The mean RBO over all pairs of copies. It is undefined if the attributions rank nothing."""
    sentences = np.asarray(segments)
    copies = np.asarray(values)[sentences >= 0].reshape(sentences.max() + 1, -1)
    if not np.ptp(copies, axis=1).any():
        return None
    orders = np.argsort(-copies, axis=1, kind="stable")
    return float(
        np.mean([rank_biased_overlap(a, b, persistence) for a, b in combinations(orders, 2)])
    )
