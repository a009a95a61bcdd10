"""The leaderboard, the tables behind it and its charts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm, by_task
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.word_test import with_word_test
from textfocus.report import ranking_charts


def rank_methods(arms: list[Arm], attributions: list[Path], removals: list[Path]) -> dict[str, Any]:
    """The ranking's tables and charts, by name. `removals` hold the word test's model outputs."""
    tasks = [
        standings_of(own, attributions, [path for path in removals if path.parent.name == task])
        for task, own in by_task(arms).items()
    ]
    board = pl.concat([task.board for task in tasks], how="vertical_relaxed")
    each_score = pl.concat(
        table.select("textfocus", "word_test", task=pl.lit(task.task), variant=pl.lit(variant))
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


def standings_of(arms: Sequence[Arm], attributions: list[Path], removals: list[Path]) -> Standings:
    """Give each of one task's `arms` its word test, and compare them."""
    removed, scores = schemas.REMOVALS.read_all(removals).rechunk(), {}
    for arm in arms:
        shards = (schemas.ATTRIBUTIONS.read(p) for p in attributions if p.parent.match(arm.key))
        scores[arm.variant] = with_word_test(schemas.SCORES.read(arm.file), shards, removed)
    return Standings.compare(arms, scores, schemas.SCORES.notes(arms[0].file))
