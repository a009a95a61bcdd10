"""The leaderboard: each method's mean scores, their intervals, its cost and its tier."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from textfocus.stats.comparison import tiers
from textfocus.stats.intervals import Interval
from textfocus.stats.mosaic_means import score_interval


def leaderboard(scores: Mapping[str, pl.DataFrame], comparisons: pl.DataFrame) -> pl.DataFrame:
    """A row for each method's table in `scores`, with the method's name in the column `variant`.

    The order is that of TextFocus, or of the word test where there is no other score.
    `comparisons` are the paired tests on that score. A method that they lack has no tier.
    """
    rows = [
        {
            "variant": name,
            **summarise(table),
            "tier": None,
            **score_interval(table, "sparse_textfocus").columns("sparse_textfocus", "sparse"),
            **_word_test(table),
        }
        for name, table in scores.items()
    ]
    board = pl.DataFrame(rows, infer_schema_length=None).cast({"textfocus": pl.Float64})
    ordering = ("textfocus", "ci_low", "ci_high", "mosaics")
    if "word_test" in board and not board["textfocus"].count():
        ordering = ("word_test", "word_test_low", "word_test_high", "mosaics")
    means = {row["variant"]: Interval(*(row[key] for key in ordering)) for row in rows}
    tier_of = tiers(means, comparisons)
    board = board.with_columns(tier=pl.Series(map(tier_of.get, scores), dtype=pl.Int64))
    order = [-pl.col(name) for name in ("textfocus", "word_test") if name in board]
    return board.sort(*order, "variant", nulls_last=True)


def summarise(scores: pl.DataFrame) -> dict[str, Any]:
    """One method's mean TextFocus score with its interval, and its mean cost for a mosaic."""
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


def _word_test(scores: pl.DataFrame) -> dict[str, Any]:
    if "word_test" not in scores:
        return {}
    interval = score_interval(scores, "word_test", least=-1)
    return interval.columns("word_test") | {"painted_share": scores["painted_share"].mean()}
