"""Choose each method's baseline on half of the mosaics, and confirm it on the other half."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import boxes, compare, scores_of
from textfocus.ranking.arms import Arm, grouped
from textfocus.stats.intervals import FEWEST_SAMPLES, Interval
from textfocus.stats.mosaic_means import mosaic_means, paired_difference


def tabulate(arms: list[Arm]) -> dict[str, Any]:
    """Compare the baselines, and choose each method's best. The chart is the paper's Figure 6."""
    rows: dict[str, list[Any]] = {}
    for group in grouped(arms):
        panel = boxes(group).properties(width=210, title=group[0].group)
        rows.setdefault(f"{group[0].task}: {group[0].model}", []).append(panel)
    return {
        "baselines": compare(arms),
        "best_baselines": table_of([_choose(group) for group in grouped(arms)]),
        "chart": alt.vconcat(*(alt.hconcat(*row, title=title) for title, row in rows.items())),
    }


def _choose(group: Sequence[Arm]) -> dict[str, Any]:
    half = group[0].mosaics // 2

    def mean(arm: Arm, choosing: bool) -> Any:
        part = mosaic_means(scores_of(arm)).filter((pl.col("mosaic") < half) == choosing)
        return part["textfocus"].mean()

    best = max(group, key=lambda arm: mean(arm, choosing=True) or 0)
    lead = lead_over_others(best, group, half)
    return {
        **best.columns(),
        "choosing_mosaics": half,
        "choosing_textfocus": mean(best, choosing=True),
        "confirming_mosaics": best.mosaics - half,
        "confirming_textfocus": mean(best, choosing=False),
        **lead.columns("lead"),
        "confirmed": lead.samples >= FEWEST_SAMPLES and (lead.low or 0) > 0,
    }


def lead_over_others(arm: Arm, group: Sequence[Arm], first_mosaic: int = 0) -> Interval:
    """Return the arm's lead over the mean of its group's other arms, from `first_mosaic` on."""
    others = pl.concat(scores_of(other) for other in group if other is not arm)
    return paired_difference(scores_of(arm).filter(pl.col("mosaic") >= first_mosaic), others)
