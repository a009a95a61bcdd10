"""A score's mean over mosaics, with a 95% interval that allows for the texts that they share.

A table of scores has a row for each mosaic and target, and in `rows` the ids of the mosaic's texts.
The mosaic is the unit of observation, however many targets it has.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import stdtrit

from textfocus.stats.intervals import Interval, mean_interval

_RESAMPLES = 2000
# Outside these sizes Student's t serves: below, resamples repeat, and above, the two agree.
_FEWEST_RESAMPLED, _MOST_RESAMPLED = 5, 2000
# A resample of tied scores has no spread, and would make an interval endless.
_LEAST_SPREAD = 1 / 3


class Uncertainty(NamedTuple):
    """A mean's standard error, and its degrees of freedom."""

    standard_error: float
    freedom: int

    @property
    def margin(self) -> float:
        """Half of the width of the 95% interval."""
        return float(stdtrit(self.freedom, 0.975) * self.standard_error)


def mosaic_means(scores: pl.DataFrame, column: str = "textfocus") -> pl.DataFrame:
    """A row for each mosaic, with the mean over its targets. Undefined scores are left out."""
    defined = scores.drop_nulls(column)
    return defined.group_by("mosaic").agg(pl.col(column).mean(), pl.first("rows")).sort("mosaic")


def score_interval(scores: pl.DataFrame, column: str = "textfocus", least: float = 0) -> Interval:
    """The mean of the score in `column`, with its interval. The score runs from `least` to 1."""
    means = mosaic_means(scores, column)
    values = means[column].to_numpy()
    if len(values) < 2:
        return mean_interval(values)
    low, high = bootstrap_bounds(values, _texts(means))
    return Interval(float(values.mean()), max(float(least), low), min(1.0, high), len(values))


def paired_difference(first: pl.DataFrame, second: pl.DataFrame) -> Interval:
    """The first table's mean lead in TextFocus over the second, on the mosaics that both have."""
    leads, texts = paired_values(mosaic_means(first), mosaic_means(second))
    if len(leads) < 2:
        return mean_interval(leads)
    lead, margin = float(leads.mean()), uncertainty(leads, texts).margin
    return Interval(lead, max(-1.0, lead - margin), min(1.0, lead + margin), len(leads))


def paired_values(first: pl.DataFrame, second: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For two results of `mosaic_means`: the first's lead on each shared mosaic, and its texts."""
    shared, column = first.join(second, on="mosaic").sort("mosaic"), first.columns[1]
    return (shared[column] - shared[f"{column}_right"]).to_numpy(), _texts(shared)


def uncertainty(values: np.ndarray, texts: np.ndarray) -> Uncertainty:
    """The standard error of the mean of two or more `values`. `texts` is mosaics × text ids.

    A value is taken as the sum of an effect of each of its texts, and noise. The two variances are
    those under which the squared residuals, by mosaic and summed by text, have their expected size.
    """
    count, size = texts.shape
    residuals = values - values.mean()
    _, columns, uses = np.unique(texts.ravel(), return_inverse=True, return_counts=True)
    by_mosaic, overlap = residuals @ residuals, uses @ uses / count
    if uses.max() == 1:
        return Uncertainty(float(np.sqrt(by_mosaic / (count - 1) / count)), count - 1)
    if (uses == count).all():
        return Uncertainty(np.inf, 1)
    holds = sparse.csr_array((np.ones(texts.size), (np.arange(texts.size) // size, columns)))
    together = holds.T @ holds
    by_text = np.square(holds.T @ residuals).sum()
    # The traces of the centred matrix of shared texts, and of its square.
    first = texts.size - overlap
    second = together.power(2).sum() - 2 * uses @ (together @ uses) / count + overlap**2
    # Where the two variances cannot be told apart, the texts get it all, which is the safer.
    of_text = by_mosaic / first
    if (determinant := second * (count - 1) - first**2) > 1e-9 * first**2:
        of_text = np.clip((by_text * (count - 1) - by_mosaic * first) / determinant, 0, of_text)
    noise = max(0, by_mosaic - of_text * first) / (count - 1)
    freedom = max(1, min(count - 1, len(uses) - 2))
    return Uncertainty(float(np.sqrt((of_text * overlap + noise) / count)), freedom)


def bootstrap_bounds(values: np.ndarray, texts: np.ndarray) -> tuple[float, float]:
    """The mean's 95% interval: as skewed as a studentised bootstrap, as wide as `uncertainty`."""
    count, mean, margin = len(values), values.mean(), uncertainty(values, texts).margin
    if not _FEWEST_RESAMPLED <= count <= _MOST_RESAMPLED or not np.ptp(values) or margin == np.inf:
        return float(mean - margin), float(mean + margin)
    resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, count))
    spreads = resamples.std(axis=1, ddof=1).clip(_LEAST_SPREAD * values.std(ddof=1))
    studentised = (resamples.mean(axis=1) - mean) / spreads * np.sqrt(count)
    low, high = mean - margin * np.quantile(studentised, [0.975, 0.025]) / stdtrit(count - 1, 0.975)
    return float(low), float(high)


def _texts(mosaics: pl.DataFrame) -> np.ndarray:
    size = len(mosaics["rows"][0]) if mosaics.height else 1
    return mosaics["rows"].list.to_array(size).to_numpy()
