"""Estimates with their 95% intervals, for independent samples.

Scores of mosaics that share texts are not independent, and have theirs in `mosaic_means`.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads the slow `scipy.stats` only when it is used
from numpy.typing import ArrayLike

# Below this, one odd sample decides an interval.
FEWEST_SAMPLES = 5
_RESAMPLES = 4000


class Interval(NamedTuple):
    """An estimate and its bounds. Each is None where the samples are too few to give it."""

    mean: float | None
    low: float | None
    high: float | None
    samples: int

    def columns(self, name: str, prefix: str | None = None) -> dict[str, Any]:
        """The interval as a table's columns `name`, `<prefix>_low` and `<prefix>_high`."""
        prefix = prefix or name
        return {name: self.mean, f"{prefix}_low": self.low, f"{prefix}_high": self.high}


NO_INTERVAL = Interval(None, None, None, 0)


def mean_interval(values: ArrayLike, limits: tuple[float, float] = (-np.inf, np.inf)) -> Interval:
    """The mean with Student's t interval, which is cut to the `limits` that no mean can pass."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return Interval(float(sample[0]) if len(sample) else None, None, None, len(sample))
    mean, error = float(sample.mean()), sample.std(ddof=1) / np.sqrt(len(sample))
    margin = float(scipy.special.stdtrit(len(sample) - 1, 0.975) * error)
    return Interval(mean, max(mean - margin, limits[0]), min(mean + margin, limits[1]), len(sample))


def share_interval(hits: int, total: int) -> Interval:
    """The share `hits / total`, with Wilson's interval."""
    if not total:
        return NO_INTERVAL
    low, high = scipy.stats.binomtest(hits, total).proportion_ci(method="wilson")
    return Interval(hits / total, float(low), float(high), total)


def unpaired_difference(first: ArrayLike, second: ArrayLike) -> Interval:
    """The first sample's mean minus the second's, with Welch's interval."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not (samples := min(len(a), len(b))):
        return NO_INTERVAL
    lead = float(a.mean() - b.mean())
    if samples < 2 or not (np.ptp(a) or np.ptp(b)):
        return Interval(lead, None, None, samples)
    low, high = scipy.stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    return Interval(lead, float(low), float(high), samples)


def spread_ratio(first: ArrayLike, second: ArrayLike) -> Interval:
    """The first sample's standard deviation over the second's, with a bootstrap's percentiles."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    samples = min(len(a), len(b))
    if samples < 2 or not np.ptp(b):
        return NO_INTERVAL

    def ratio(above: np.ndarray, below: np.ndarray, axis: int = -1) -> np.ndarray:
        # A resample may draw one value only, and then has no spread.
        return above.std(axis, ddof=1) / np.maximum(below.std(axis, ddof=1), 1e-12)

    low, high = scipy.stats.bootstrap(
        (a, b), ratio, n_resamples=_RESAMPLES, batch=100, method="percentile", rng=0
    ).confidence_interval
    return Interval(float(ratio(a, b)), float(low), float(high), samples)
