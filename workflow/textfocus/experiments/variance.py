"""The score of random attributions on synthetic mosaics: Figure 8 of Mariotti et al."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from textfocus.core.hashing import stable_hash
from textfocus.ranking.focus import text_focus
from textfocus.stats.statistics import Interval


def simulate_scores(mean_length: int, size: int, mosaics: int, seed: int) -> np.ndarray:
    """Lengths are Poisson, redrawn when zero, and attributions are standard normal."""
    random = np.random.default_rng(stable_hash(seed, "variance", mean_length))
    lengths = np.zeros((mosaics, size), dtype=int)
    while (empty := lengths == 0).any():
        lengths[empty] = random.poisson(mean_length, empty.sum())
    is_target = np.arange(size) < size // 2
    segments = (np.repeat(np.arange(size), row) for row in lengths)
    return np.array([text_focus(random.normal(size=len(s)), s, is_target) for s in segments])


def predicted_std(mean_length: int, size: int) -> float:
    """The limit for long texts: the score is 1/2 + Σa / (2 Σ|a|), and E|a| = √(2/π)."""
    return float(np.sqrt(np.pi / (8 * size * mean_length)))


def fitted_exponent(mean_lengths: Sequence[int], stds: Sequence[float]) -> Interval:
    """The power of the mean length that the standard deviation follows."""
    fit = stats.linregress(np.log(mean_lengths), np.log(stds))
    margin = stats.t.ppf(0.975, len(stds) - 2) * fit.stderr
    return Interval(fit.slope, fit.slope - margin, fit.slope + margin, len(stds))
