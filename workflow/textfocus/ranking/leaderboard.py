"""The leaderboard: each method's mean score, its interval, its cost and its tier."""

from collections.abc import Mapping

import polars as pl

from textfocus.stats.comparison import tiers
from textfocus.stats.statistics import score_interval, summarise


def leaderboard(scores: Mapping[str, pl.DataFrame], comparisons: pl.DataFrame) -> pl.DataFrame:
    """A row for each entry of `scores`, best first, with its name in the column `variant`.

    `comparisons` is `compare_methods(scores)`. A method that it lacks has no tier.
    """
    tier_of = tiers(comparisons)
    rows = [
        {
            "variant": name,
            **summarise(table),
            "tier": tier_of.get(name),
            **score_interval(sparse_scores(table)).columns("sparse_textfocus", "sparse"),
        }
        for name, table in scores.items()
    ]
    board = pl.DataFrame(rows, infer_schema_length=None)
    board = board.cast({"textfocus": pl.Float64, "tier": pl.Int64})
    return board.sort(-pl.col("textfocus"), "variant", nulls_last=True)


def sparse_scores(scores: pl.DataFrame) -> pl.DataFrame:
    """The same table with the score at equal sparsity in the column `textfocus`."""
    return scores.with_columns(textfocus="sparse_textfocus")
