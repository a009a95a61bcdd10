"""The leaderboard: each method's mean scores, their intervals, its cost and its tier."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from textfocus.stats.comparison import tiers
from textfocus.stats.statistics import score_interval, summarise


def leaderboard(scores: Mapping[str, pl.DataFrame], comparisons: pl.DataFrame) -> pl.DataFrame:
    """A row for each entry of `scores`, with its name in the column `variant`.

    The order is that of TextFocus, or of the word test where there is no other score.
    `comparisons` are the paired tests on that score. A method that they lack has no tier.
    """
    tier_of = tiers(comparisons)
    rows = [
        {
            "variant": name,
            **summarise(table),
            "tier": tier_of.get(name),
            **score_interval(table, "sparse_textfocus").columns("sparse_textfocus", "sparse"),
            **_word_test(table),
        }
        for name, table in scores.items()
    ]
    board = pl.DataFrame(rows, infer_schema_length=None)
    board = board.cast({"textfocus": pl.Float64, "tier": pl.Int64})
    order = [-pl.col(name) for name in ("textfocus", "word_test") if name in board]
    return board.sort(*order, "variant", nulls_last=True)


def _word_test(scores: pl.DataFrame) -> dict[str, Any]:
    if "word_test" not in scores:
        return {}
    interval = score_interval(scores, "word_test", least=-1)
    return interval.columns("word_test") | {"painted_share": scores["painted_share"].mean()}
