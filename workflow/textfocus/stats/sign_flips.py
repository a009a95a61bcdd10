"""Whether a mean of paired differences is above zero, with no assumption of normality.

If each difference is as likely to be positive as negative, flipping the signs of any subset changes
nothing. A flip raises the total exactly when that subset's mean is negative, so the p-value is the
share of subsets whose mean is not positive. The quantiles of those means are the matching interval.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Up to this many differences, every subset is tried. Beyond, as many are drawn as that would give.
_MOST_FOR_ALL_SUBSETS = 15
# With fewer, even all-positive differences leave the 95% interval without bounds.
FEWEST_DIFFERENCES = 6


class SignFlips(NamedTuple):
    mean: float
    low: float | None
    high: float | None
    p_value: float  # one-sided


def flip_signs(differences: ArrayLike, clusters: ArrayLike | None = None) -> SignFlips:
    """The mean of `differences`, with its 95% interval and the p-value of its being positive.

    Differences that depend on each other share a number in `clusters`, and flip as one.
    """
    values = np.asarray(differences, dtype=float)
    _, members = np.unique(
        range(len(values)) if clusters is None else clusters, return_inverse=True
    )
    totals, sizes, mean = np.bincount(members, values), np.bincount(members), float(values.mean())
    subsets = _subsets(len(totals))
    means = np.sort(subsets @ totals / (subsets @ sizes))
    # The empty subset stands for the differences as they are.
    p_value = (1 + int((means <= 0).sum())) / (1 + len(means))
    if len(totals) < FEWEST_DIFFERENCES:
        return SignFlips(mean, None, None, p_value)
    outside = int(0.025 * (1 + len(means)))
    return SignFlips(mean, float(means[outside - 1]), float(means[-outside]), p_value)


@lru_cache(maxsize=1)
def _subsets(count: int) -> np.ndarray:
    """Subsets × members, without the empty subset."""
    if count <= _MOST_FOR_ALL_SUBSETS:
        return (np.arange(1, 2**count)[:, None] >> np.arange(count) & 1).astype(float)
    drawn = np.random.default_rng(0).integers(2, size=(2**_MOST_FOR_ALL_SUBSETS, count))
    return drawn[drawn.any(axis=1)].astype(float)
