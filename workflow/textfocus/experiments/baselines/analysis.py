"""Choose each method's baseline on half of the mosaics, and confirm it on the other half."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import altair as alt
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import boxes, compare, scores_of
from textfocus.experiments.evidence import ABOVE_ZERO, PAPER_BASELINES, SETUPS, Claim, Evidence
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm, grouped
from textfocus.stats.intervals import FEWEST_SAMPLES, NO_INTERVAL, Interval
from textfocus.stats.mosaic_means import mosaic_means, paired_difference


def tabulate(arms: list[Arm]) -> dict[str, Any]:
    """The chart is the paper's Figure 6: a row for each task, and a panel for each method."""
    rows: dict[str, list[Any]] = {}
    for group in grouped(arms):
        panel = boxes(group).properties(width=210, title=group[0].group)
        rows.setdefault(f"{group[0].task}: {group[0].model}", []).append(panel)
    return {
        "baselines": compare(arms),
        "best_baselines": table_of([_choose(group) for group in grouped(arms)]),
        "chart": alt.vconcat(*(alt.hconcat(*row, title=title) for title, row in rows.items())),
    }


def claims(evidence: Evidence) -> Iterator[Claim]:
    for method, token in PAPER_BASELINES.items():
        for setup in SETUPS:
            subject = f"{METHODS[method].title} on {setup.title}"
            claim = f"{subject}: {token.upper()}'s lead over the other baselines"
            found = evidence.find("baselines", setup, method)
            yield found.claim("Figure 6", claim, "above 0", ABOVE_ZERO, partial(_lead_of, token))


def _choose(group: Sequence[Arm]) -> dict[str, Any]:
    half = group[0].mosaics // 2

    def mean(arm: Arm, choosing: bool) -> Any:
        part = mosaic_means(scores_of(arm)).filter((pl.col("mosaic") < half) == choosing)
        return part["textfocus"].mean()

    best = max(group, key=lambda arm: mean(arm, choosing=True) or 0)
    lead = _lead_over_others(best, group, half)
    return {
        **best.columns(),
        "choosing_mosaics": half,
        "choosing_textfocus": mean(best, choosing=True),
        "confirming_mosaics": best.mosaics - half,
        "confirming_textfocus": mean(best, choosing=False),
        **lead.columns("lead"),
        "confirmed": lead.samples >= FEWEST_SAMPLES and (lead.low or 0) > 0,
    }


def _lead_of(token: str, *arms: Arm) -> Interval:
    named = [arm for arm in arms if arm.baseline == token]
    return _lead_over_others(named[0], arms) if named else NO_INTERVAL


def _lead_over_others(arm: Arm, group: Sequence[Arm], first_mosaic: int = 0) -> Interval:
    """Over the mean of the group's other baselines, mosaic by mosaic."""
    others = pl.concat(scores_of(other) for other in group if other is not arm)
    return paired_difference(scores_of(arm).filter(pl.col("mosaic") >= first_mosaic), others)
