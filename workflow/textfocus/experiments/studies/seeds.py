"""How far a random method's score moves with its seed, on the same mosaics."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from textfocus.experiments.studies.arms import Arm, grouped, table_of
from textfocus.stats.statistics import mosaic_means


def tabulate_seeds(arms: Sequence[Arm]) -> pl.DataFrame:
    return table_of([_row(group) for group in grouped(arms)])


def _row(group: Sequence[Arm]) -> dict[str, Any]:
    scores = pl.concat(
        mosaic_means(arm.scores()).with_columns(seed=seed) for seed, arm in enumerate(group)
    )
    means = scores.group_by("seed").agg(pl.col("textfocus").mean())["textfocus"]
    within = scores.group_by("mosaic").agg(pl.col("textfocus").var())
    keys = {"task", "model", "variant", "method", "baseline", "mosaics"}
    return {
        **group[0].model_dump(include=keys),
        "seeds": len(group),
        "textfocus": means.mean(),
        "std_of_mean": means.std(),
        "std_of_one_mosaic": within.select(pl.col("textfocus").mean().sqrt()).item(),
    }
