"""Each arm of a study beside its group's reference."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from textfocus.experiments.studies.arms import Arm, grouped, table_of
from textfocus.ranking import schemas
from textfocus.stats.intervals import unpaired_difference
from textfocus.stats.statistics import NO_INTERVAL, Interval, paired_difference


def compare(arms: Sequence[Arm]) -> pl.DataFrame:
    return table_of([_row(arm, group[0]) for group in grouped(arms) for arm in group])


def difference(arm: Arm, reference: Arm) -> Interval:
    if arm.paired:
        return paired_difference(arm.scores(), reference.scores())
    return unpaired_difference(arm.means(), reference.means())


def _row(arm: Arm, reference: Arm) -> dict[str, Any]:
    change = NO_INTERVAL if arm is reference else difference(arm, reference)
    notes = schemas.SCORES.notes(arm.file)
    return {
        **arm.labels(),
        **arm.interval().columns("textfocus", "ci"),
        "std": arm.means().std(),
        **change.columns("difference"),
        "tokens_per_mosaic": arm.scores()["tokens"].mean(),
        "accuracy": notes["tally"]["correct"] / notes["tally"]["classified"],
        "undefined_scores": arm.scores()["textfocus"].null_count(),
        "classes_left_out": ", ".join(notes["classes_left_out"]) or None,
    }
