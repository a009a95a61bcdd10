"""Means with their 95% intervals. The mosaic is the unit, however many targets it has."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from textfocus.stats.shared_texts import bootstrap_bounds, uncertainty


class Interval(NamedTuple):
    mean: float | None
    low: float | None
    high: float | None
    samples: int

    def columns(self, name: str, prefix: str | None = None) -> dict[str, Any]:
        prefix = prefix or name
        return {name: self.mean, f"{prefix}_low": self.low, f"{prefix}_high": self.high}


NO_INTERVAL = Interval(None, None, None, 0)
# Below this, one odd sample decides an interval.
FEWEST_SAMPLES = 5


def mean_interval(values: ArrayLike, limits: tuple[float, float] = (-np.inf, np.inf)) -> Interval:
    """Student's t interval, cut to the limits that the mean cannot pass."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return Interval(float(sample[0]) if len(sample) else None, None, None, len(sample))
    mean = float(sample.mean())
    margin = float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample)))
    return Interval(mean, max(mean - margin, limits[0]), min(mean + margin, limits[1]), len(sample))


def mosaic_means(scores: pl.DataFrame, column: str = "textfocus") -> pl.DataFrame:
    """Each mosaic's mean over its targets. Undefined scores are left out."""
    defined = scores.drop_nulls(column)
    return defined.group_by("mosaic").agg(pl.col(column).mean(), pl.first("rows")).sort("mosaic")


def score_interval(scores: pl.DataFrame, column: str = "textfocus", least: float = 0) -> Interval:
    """For a score that runs from `least` to 1."""
    means = mosaic_means(scores, column)
    values = means[column].to_numpy()
    if len(values) < 2:
        return mean_interval(values)
    low, high = bootstrap_bounds(values, _texts(means))
    return Interval(float(values.mean()), max(float(least), low), min(1.0, high), len(values))


def paired_values(first: pl.DataFrame, second: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For two results of `mosaic_means`: the first's lead on each shared mosaic, and its texts."""
    shared, column = first.join(second, on="mosaic").sort("mosaic"), first.columns[1]
    return (shared[column] - shared[f"{column}_right"]).to_numpy(), _texts(shared)


def paired_difference(first: pl.DataFrame, second: pl.DataFrame) -> Interval:
    leads, texts = paired_values(mosaic_means(first), mosaic_means(second))
    if len(leads) < 2:
        return mean_interval(leads)
    lead, margin = float(leads.mean()), uncertainty(leads, texts).margin
    return Interval(lead, max(-1.0, lead - margin), min(1.0, lead + margin), len(leads))


def _texts(mosaics: pl.DataFrame) -> np.ndarray:
    size = len(mosaics["rows"][0]) if mosaics.height else 1
    return mosaics["rows"].list.to_array(size).to_numpy()


def summarise(scores: pl.DataFrame) -> dict[str, Any]:
    """One method's mean score with its interval, and its mean cost for a mosaic."""
    mosaics = scores.group_by("mosaic").agg(
        pl.col("seconds", "model_calls").first(), pl.col("converged").min()
    )
    return {
        "mosaics": mosaics.height,
        **score_interval(scores).columns("textfocus", "ci"),
        "seconds_per_mosaic": mosaics["seconds"].mean(),
        "model_calls_per_mosaic": mosaics["model_calls"].mean(),
        "converged_share": mosaics["converged"].mean(),
        "median_completeness_error": scores["completeness_error"].median(),
        "undefined_scores": scores["textfocus"].null_count(),
    }
