"""The tests that remove tokens, beside the TextFocus ranking. They are never blended with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from scipy import stats

from textfocus.core.tables import read_table, table_of
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.checks import Rows, outcome
from textfocus.stats.intervals import mean_interval


def tabulate(arms: list[Arm], measures: list[Path], leaderboard: list[Path]) -> dict[str, Any]:
    """Return each method's mean for each test, and how each test's order agrees with TextFocus's.

    The column `gain` is the lead over a random order, signed so that higher is always better.
    """
    by_task = {path.stem: schemas.MEASURES.read(path) for path in measures}
    table = table_of([row for arm in arms for row in _rows(arm, by_task[arm.task])])
    return {"second_opinions": table, "agreement": _agreement(table, read_table(leaderboard[0]))}


def check(variant: str, rows: Rows) -> tuple[str, str] | None:
    if not (tests := [row for row in rows if row["variant"] == variant]):
        return None
    better = sum((row["gain_low"] or 0) > 0 for row in tests)
    return (
        outcome(better == len(tests), failed=sum(row["gain"] for row in tests) <= 0),
        f"It clearly beats a random order on {better} of {len(tests)} tests that remove tokens.",
    )


def _rows(arm: Arm, measures: pl.DataFrame) -> Iterator[dict[str, Any]]:
    paired = measures.filter(explainer=arm.variant).join(
        measures.filter(explainer="random"), on=["text", "measure"]
    )
    for texts in paired.sort("measure", "text").partition_by("measure"):
        measure = texts["measure"][0]
        sign = -1 if measure.startswith("sufficiency") else 1
        yield {
            **arm.model_dump(include={"task", "model", "variant", "method", "baseline"}),
            "measure": measure,
            "texts": texts.height,
            **mean_interval(texts["value"]).columns("aopc", "ci"),
            **mean_interval(sign * (texts["value"] - texts["value_right"])).columns("gain"),
        }


def _agreement(opinions: pl.DataFrame, board: pl.DataFrame) -> pl.DataFrame:
    """For each test, its best method, and Kendall's tau between its order and TextFocus's."""
    scored = (
        board.filter(control=False).drop_nulls("textfocus").select("task", "variant", "textfocus")
    )
    rows = []
    for (task, measure), tested in opinions.group_by("task", "measure", maintain_order=True):
        both = tested.join(scored, on=["task", "variant"], maintain_order="left")
        varies = both["gain"].n_unique() > 1 and both["textfocus"].n_unique() > 1
        best = {
            name: both["variant"][both[column].arg_max() or 0] if both.height else None
            for name, column in (("best", "gain"), ("best_by_textfocus", "textfocus"))
        }
        tau = float(stats.kendalltau(both["gain"], both["textfocus"]).statistic) if varies else None
        rows.append({"task": task, "measure": measure, "methods": both.height, "tau": tau, **best})
    return table_of(rows)
