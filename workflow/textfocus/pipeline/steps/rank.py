"""The leaderboard, the tables behind it and its charts."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus.ranking.verdict.standings import Standings
from textfocus.report import ranking_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table


def rank_methods(
    scores: list[Path],
    runs: list[dict[str, Any]],
    leaderboard: Path,
    comparisons: Path,
    class_scores: Path,
    distributions: Path,
    cost: Path,
) -> None:
    tasks = Standings.read(runs, scores)
    board = pl.concat([task.board for task in tasks], how="vertical_relaxed")
    write_table(board, leaderboard)
    write_table(pl.concat(task.pairs() for task in tasks), comparisons)
    write_table(
        pl.concat([task.by_class() for task in tasks], how="vertical_relaxed"), class_scores
    )
    each_score = pl.concat(
        table.select("textfocus", task=pl.lit(task.task), variant=pl.lit(variant))
        for task in tasks
        for variant, table in task.scores.items()
    )
    save_chart(ranking_charts.distributions(each_score, board), distributions)
    save_chart(ranking_charts.cost(board), cost)
