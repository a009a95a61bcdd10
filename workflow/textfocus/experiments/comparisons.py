"""What the analyses share: an arm's results, and the table and chart that compare arms.

Arms that differ in one setting are a group. Its first arm is the reference for the others.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

from textfocus.core.tables import table_of
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm, grouped
from textfocus.ranking.names import method_title
from textfocus.report.charts import PALETTE
from textfocus.report.ranking_charts import score_boxes
from textfocus.stats.intervals import NO_INTERVAL, Interval, unpaired_difference
from textfocus.stats.mosaic_means import mosaic_means, paired_difference, score_interval
from textfocus.tasks.registry import task_of_notes


@cache
def _read(file: Path) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    return schemas.SCORES.read_with_notes([file])


def scores_of(arm: Arm) -> pl.DataFrame:
    # A file that serves several arms holds as many mosaics as the largest needs.
    return _read(arm.file)[0].filter(pl.col("mosaic") < arm.mosaics)


def notes_of(arm: Arm) -> dict[str, Any]:
    return _read(arm.file)[1][0]


def means_of(arm: Arm) -> pl.Series:
    """Return the arm's score for each mosaic, averaged over that mosaic's targets."""
    return mosaic_means(scores_of(arm))["textfocus"]


def interval_of(arm: Arm) -> Interval:
    return score_interval(scores_of(arm))


def difference(arm: Arm, reference: Arm) -> Interval:
    """Return the arm's mean score minus the reference's, by mosaic if they share mosaics."""
    if arm.paired:
        return paired_difference(scores_of(arm), scores_of(reference))
    return unpaired_difference(means_of(arm), means_of(reference))


def with_mosaics(attributions: list[Path], mosaics: list[Path]) -> pl.DataFrame:
    """Read files of attributions, and give each row the columns of its mosaic."""
    explained = schemas.ATTRIBUTIONS.read_all(attributions)
    return explained.join(schemas.MOSAICS.read_all(mosaics), on="mosaic", maintain_order="left")


def series(field: str, rows: pl.DataFrame) -> tuple[Any, Any]:
    """Return the chart channels that tell the values of `field` apart, by colour and by shape."""
    names = rows[field].unique(maintain_order=True).to_list()
    return (
        alt.Color(f"{field}:N", title=None, scale=alt.Scale(domain=names, range=PALETTE)),
        alt.Shape(f"{field}:N", title=None, scale=alt.Scale(domain=names)),
    )


def tabulate(name: str, arms: list[Arm]) -> dict[str, Any]:
    """Return the table `name` with a row for each arm, and a chart with a panel for each group."""
    panels = [
        boxes(group).properties(title=heading(group[0], f"{group[0].task}: {group[0].group}"))
        for group in grouped(arms)
    ]
    return {name: compare(arms), "chart": alt.vconcat(*panels)}


def compare(arms: Sequence[Arm]) -> pl.DataFrame:
    return table_of([row_of(arm, group[0]) for group in grouped(arms) for arm in group])


def boxes(group: Sequence[Arm]) -> Any:
    scores = (scores_of(arm).select("textfocus", title=pl.lit(arm.setting)) for arm in group)
    return score_boxes(
        pl.concat(scores), [arm.setting for arm in group], chance=_chance_of(notes_of(group[0]))
    )


def heading(arm: Arm, title: str) -> Any:
    return alt.Title(title, subtitle=f"{method_title(arm.model_dump())}, {arm.model}")


def row_of(arm: Arm, reference: Arm) -> dict[str, Any]:
    change = NO_INTERVAL if arm is reference else difference(arm, reference)
    scores, notes = scores_of(arm), notes_of(arm)
    tally = notes["tally"]
    return {
        **arm.columns("variant", "group", "setting", "mosaics"),
        **interval_of(arm).columns("textfocus", "ci"),
        "chance": _chance_of(notes),
        "std": means_of(arm).std(),
        **change.columns("difference"),
        "tokens_per_mosaic": scores["tokens"].mean(),
        "accuracy": tally["correct"] / tally["classified"] if "correct" in tally else None,
        "undefined_scores": scores["textfocus"].null_count(),
        "classes_left_out": ", ".join(notes["classes_left_out"]) or None,
    }


def _chance_of(notes: dict[str, Any]) -> float:
    return task_of_notes(notes).chance(notes)
