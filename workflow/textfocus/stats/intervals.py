"""95% intervals for the studies: of shares, of unpaired differences and of spreads."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from textfocus.stats.statistics import NO_INTERVAL, Interval

_RESAMPLES = 4000


def share_interval(hits: int, total: int) -> Interval:
    """Wilson's interval."""
    if not total:
        return NO_INTERVAL
    low, high = stats.binomtest(hits, total).proportion_ci(method="wilson")
    return Interval(hits / total, float(low), float(high), total)


def unpaired_difference(first: ArrayLike, second: ArrayLike) -> Interval:
    """Welch's interval for the first mean minus the second."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not (samples := min(len(a), len(b))):
        return NO_INTERVAL
    lead = float(a.mean() - b.mean())
    if samples < 2 or not (np.ptp(a) or np.ptp(b)):
        return Interval(lead, None, None, samples)
    low, high = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    return Interval(lead, float(low), float(high), samples)


def spread_ratio(first: ArrayLike, second: ArrayLike) -> Interval:
    """The first standard deviation over the second, by the bootstrap's percentiles."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    samples = min(len(a), len(b))
    if samples < 2 or not np.ptp(b):
        return NO_INTERVAL
    random = np.random.default_rng(0)
    spreads = [
        np.array([random.choice(sample, len(sample)).std(ddof=1) for _ in range(_RESAMPLES)])
        for sample in (a, b)
    ]
    low, high = np.quantile(spreads[0] / spreads[1].clip(min=1e-12), [0.025, 0.975])
    return Interval(float(a.std(ddof=1) / b.std(ddof=1)), float(low), float(high), samples)
