"""Integrated Gradients under other readings of the paper's method, and of its score."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import boxes, heading, row_of, scores_of, with_mosaics
from textfocus.ranking.arms import Arm, grouped
from textfocus.stats.intervals import mean_interval
from textfocus.stats.mosaic_means import mosaic_means, paired_difference

# What each token counts for, from its value and the length of its text.
_Weights = Callable[[np.ndarray, np.ndarray], np.ndarray]
SCORE_READINGS: dict[str, _Weights] = {
    "sums not divided by length": lambda values, lengths: np.abs(values),
    "TN and FN negative, as printed": lambda values, lengths: values / lengths,
}


def tabulate(arms: list[Arm], rescored: dict[str, tuple[list[Path], list[Path]]]) -> dict[str, Any]:
    """Compare the arms, and add a row for each other reading of the score.

    Those need no model. `rescored` has, for each task, the files of the ranked arm's attributions
    and of their mosaics.
    """
    rows, panels = [], []
    for group in grouped(arms):
        ranked, (attributions, mosaics) = group[0], rescored[group[0].task]
        rows += [row_of(arm, ranked) for arm in group]
        explained = with_mosaics(attributions, mosaics).filter(pl.col("mosaic") < ranked.mosaics)
        rows += [_rescored_row(ranked, explained, name) for name in SCORE_READINGS]
        panels.append(boxes(group).properties(title=heading(ranked, ranked.task)))
    return {"readings": table_of(rows), "chart": alt.vconcat(*panels)}


def score_by(
    weights: _Weights, values: np.ndarray, segments: np.ndarray, is_target: np.ndarray
) -> float | None:
    """Equation 5, where each token counts by `weights` of its value and its text's length."""
    values, segments = values[segments >= 0], segments[segments >= 0]
    counted = weights(values, np.bincount(segments)[segments])
    agrees = (values > 0) == is_target[segments]
    return float(counted[agrees].sum() / counted.sum()) if counted.sum() else None


def _rescored_row(ranked: Arm, explained: pl.DataFrame, name: str) -> dict[str, Any]:
    weights, rows = (
        SCORE_READINGS[name],
        explained["values", "segments", "classes", "target"].rows(),
    )
    found = [
        score_by(weights, np.array(values), np.array(segments), np.equal(classes, target))
        for values, segments, classes, target in rows
    ]
    scores = explained.select("mosaic", "rows", textfocus=pl.Series(found, dtype=pl.Float64))
    # Not `score_interval`, since a signed score can be any number.
    means = mosaic_means(scores)["textfocus"]
    return row_of(ranked, ranked) | {
        "setting": name,
        **mean_interval(means).columns("textfocus", "ci"),
        "std": means.std(),
        **paired_difference(scores, scores_of(ranked)).columns("difference"),
    }
