"""The leaderboard and its charts."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus import schemas
from textfocus.metrics.statistics import summarise
from textfocus.report import ranking_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table


def rank_methods(
    scores: list[Path],
    runs: list[dict[str, Any]],
    leaderboard: Path,
    distributions: Path,
    cost: Path,
) -> None:
    tables = [schemas.SCORES.read(path) for path in scores]
    rows = [run | summarise(table) for run, table in zip(runs, tables, strict=True)]
    board = pl.DataFrame(rows, infer_schema_length=None).cast({"textfocus": pl.Float64})
    board = board.sort(
        pl.col("task").cast(pl.Enum(board["task"].unique(maintain_order=True))),
        -pl.col("textfocus"),
        "variant",
        nulls_last=True,
    )
    last = ["variant", "model"]
    board = board.select(pl.exclude("design", *last), *last)
    write_table(board, leaderboard)
    each_score = pl.concat(
        table.select("textfocus", task=pl.lit(run["task"]), variant=pl.lit(run["variant"]))
        for run, table in zip(runs, tables, strict=True)
    )
    save_chart(ranking_charts.distributions(each_score, board), distributions)
    save_chart(ranking_charts.cost(board), cost)
