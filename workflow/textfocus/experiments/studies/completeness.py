"""How often attributions reach the paper's 1% completeness error, and at what cost."""

from collections.abc import Sequence

import polars as pl

from textfocus.experiments.studies.arms import Arm, table_of
from textfocus.stats.intervals import share_interval
from textfocus.stats.statistics import Interval

PAPER_ERROR = 0.01


def each_mosaic(arm: Arm) -> pl.DataFrame:
    """A mosaic counts by its worst target."""
    return (
        arm.scores()
        .group_by("mosaic", maintain_order=True)
        .agg(
            pl.col("completeness_error").max(),
            pl.col("converged").min(),
            pl.col("model_calls", "seconds").first(),
        )
    )


def share_complete(arm: Arm) -> Interval:
    """By the relative error alone: the absolute tolerance of `converged` does not count."""
    errors = each_mosaic(arm)["completeness_error"]
    return share_interval(int((errors <= PAPER_ERROR).sum()), len(errors))


def tabulate_completeness(arms: Sequence[Arm]) -> pl.DataFrame:
    rows = []
    for arm in arms:
        costs = each_mosaic(arm).select(
            converged_share=pl.col("converged").mean(),
            median_completeness_error=pl.col("completeness_error").median(),
            model_calls_per_mosaic=pl.col("model_calls").mean(),
            seconds_per_mosaic=pl.col("seconds").mean(),
        )
        share = share_complete(arm).columns("complete_share", "ci")
        rows.append(arm.labels() | share | costs.row(0, named=True))
    return table_of(rows)
