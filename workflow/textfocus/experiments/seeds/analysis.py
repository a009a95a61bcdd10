"""The spread of each random method's score over seeds, on the same mosaics."""

from typing import Any

import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import scores_of
from textfocus.ranking.arms import Arm, grouped
from textfocus.stats.mosaic_means import mosaic_means


def tabulate(arms: list[Arm]) -> dict[str, pl.DataFrame]:
    return {"seeds": table_of([_row(group) for group in grouped(arms)])}


def _row(group: list[Arm]) -> dict[str, Any]:
    scores = pl.concat(
        mosaic_means(scores_of(arm)).with_columns(seed=seed) for seed, arm in enumerate(group)
    )
    means = scores.group_by("seed").agg(pl.col("textfocus").mean())["textfocus"]
    within = scores.group_by("mosaic").agg(pl.col("textfocus").var())
    return {
        **group[0].model_dump(
            include={"task", "model", "variant", "method", "baseline", "mosaics"}
        ),
        "seeds": len(group),
        "textfocus": means.mean(),
        "std_of_mean": means.std(),
        "std_of_one_mosaic": within.select(pl.col("textfocus").mean().sqrt()).item(),
    }
