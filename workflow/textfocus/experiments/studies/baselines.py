"""Choose each method's baseline on half of the mosaics, and confirm it on the other half."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from textfocus.experiments.studies.arms import Arm, grouped, table_of
from textfocus.stats.statistics import FEWEST_SAMPLES, Interval, mosaic_means, paired_difference


def best_baselines(arms: Sequence[Arm]) -> pl.DataFrame:
    return table_of([_choose(group) for group in grouped(arms)])


def lead_over_others(arm: Arm, group: Sequence[Arm], first_mosaic: int = 0) -> Interval:
    """Over the mean of the group's other baselines, mosaic by mosaic."""
    others = pl.concat(other.scores() for other in group if other is not arm)
    return paired_difference(arm.scores().filter(pl.col("mosaic") >= first_mosaic), others)


def _choose(group: Sequence[Arm]) -> dict[str, Any]:
    half = group[0].mosaics // 2

    def mean(arm: Arm, choosing: bool) -> Any:
        part = mosaic_means(arm.scores()).filter((pl.col("mosaic") < half) == choosing)
        return part["textfocus"].mean()

    best = max(group, key=lambda arm: mean(arm, choosing=True) or 0)
    lead = lead_over_others(best, group, half)
    return {
        **{key: getattr(best, key) for key in ("task", "model", "method", "baseline")},
        "choosing_mosaics": half,
        "choosing_textfocus": mean(best, choosing=True),
        "confirming_mosaics": best.mosaics - half,
        "confirming_textfocus": mean(best, choosing=False),
        **lead.columns("lead"),
        "confirmed": lead.samples >= FEWEST_SAMPLES and (lead.low or 0) > 0,
    }
