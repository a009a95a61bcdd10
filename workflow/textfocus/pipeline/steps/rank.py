"""The leaderboard, the tables behind it and its charts."""

from typing import Any

import polars as pl

from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.standings import Standings
from textfocus.report import ranking_charts


def rank_methods(arms: list[Arm]) -> dict[str, Any]:
    tasks = Standings.read(arms)
    board = pl.concat([task.board for task in tasks], how="vertical_relaxed")
    each_score = pl.concat(
        table.select("textfocus", task=pl.lit(task.task), variant=pl.lit(variant))
        for task in tasks
        for variant, table in task.scores.items()
    )
    return {
        "leaderboard": board,
        "comparisons": pl.concat(task.pairs for task in tasks),
        "class_scores": pl.concat([task.by_class() for task in tasks], how="vertical_relaxed"),
        "distributions": ranking_charts.distributions(each_score, board),
        "cost": ranking_charts.cost(board),
    }
