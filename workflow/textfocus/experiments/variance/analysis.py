"""The score of random attributions on synthetic mosaics: Figure 8 of Mariotti et al."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from scipy import stats

from textfocus.core.hashes import stable_hash
from textfocus.experiments.variance import VarianceSettings
from textfocus.report.charts import BLUE, ORANGE, log_scale
from textfocus.stats.intervals import Interval
from textfocus.tasks.classification.focus import text_focus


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


def tabulate(settings: VarianceSettings, seed: int) -> dict[str, Any]:
    lengths = sorted(settings.mean_lengths)
    scores = [simulate_scores(length, settings.size, settings.mosaics, seed) for length in lengths]
    stds = [float(sample.std(ddof=1)) for sample in scores]
    results = pl.DataFrame(
        {
            "mean_length": lengths,
            "mean": [sample.mean() for sample in scores],
            "std": stds,
            "predicted_std": [predicted_std(length, settings.size) for length in lengths],
        }
    ).with_columns(
        size=settings.size,
        mosaics=settings.mosaics,
        **fitted_exponent(lengths, stds).columns("exponent"),
    )
    return {"variance": results, "chart": _chart(results)}


def _chart(results: pl.DataFrame) -> Any:
    lengths, first = pl.col("mean_length"), results.row(0, named=True)
    lines = {
        "Closed form, falling as 1/√λ": pl.col("predicted_std"),
        "Falling as 1/λ, from the first point": first["std"] * first["mean_length"] / lengths,
    }
    names = ["Simulated", *lines]
    curves = pl.concat(results.select(lengths, std=v, name=pl.lit(k)) for k, v in lines.items())
    spreads = log_scale([*curves["std"], *results["std"]])
    channels = (
        alt.X(
            "mean_length:Q",
            title="Mean length of a text, λ (log scale)",
            **log_scale(results["mean_length"]),
        ),
        alt.Y("std:Q", title="Standard deviation of the score (log scale)", **spreads),
        alt.Color(
            "name:N", title=None, scale=alt.Scale(domain=names, range=["#111", BLUE, ORANGE])
        ),
    )
    simulated = results.select(lengths, "std", name=pl.lit(names[0]))
    return alt.layer(
        alt.Chart(curves).mark_line().encode(*channels),
        alt.Chart(simulated).mark_circle(size=50, opacity=1).encode(*channels),
    ).properties(width=290, height=240)
