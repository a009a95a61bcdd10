"""How often attributions reach the paper's 1% completeness error, and at what cost."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import scores_of, series
from textfocus.experiments.completeness import STRICT
from textfocus.ranking.arms import Arm
from textfocus.ranking.names import method_title
from textfocus.report.charts import GREY
from textfocus.stats.intervals import Interval, share_interval

PAPER_ERROR = 0.01
_SMALLEST_ERROR = 1e-5  # where the chart's log scale starts


def each_mosaic(arm: Arm) -> pl.DataFrame:
    """Return a row for each mosaic, with its cost and the error of its worst target."""
    return (
        scores_of(arm)
        .group_by("mosaic", maintain_order=True)
        .agg(
            pl.col("completeness_error").max(),
            pl.col("converged").min(),
            pl.col("model_calls", "seconds").first(),
        )
    )


def share_complete(arm: Arm) -> Interval:
    """Return the share of mosaics within the paper's relative error, whatever `converged` says."""
    errors = each_mosaic(arm)["completeness_error"]
    return share_interval(int((errors <= PAPER_ERROR).sum()), len(errors))


def tabulate(arms: list[Arm]) -> dict[str, Any]:
    rows = []
    for arm in arms:
        costs = each_mosaic(arm).select(
            converged_share=pl.col("converged").mean(),
            median_completeness_error=pl.col("completeness_error").median(),
            model_calls_per_mosaic=pl.col("model_calls").mean(),
            seconds_per_mosaic=pl.col("seconds").mean(),
        )
        share = share_complete(arm).columns("complete_share", "ci")
        labels = arm.columns("variant", "group", "setting", "mosaics")
        rows.append(labels | share | costs.row(0, named=True))
    return {"completeness": table_of(rows), "chart": _chart(arms)}


def _chart(arms: Sequence[Arm]) -> Any:
    # The others would mostly repeat the ranking's points.
    shown = [arm for arm in arms if arm.setting not in ("adaptive", STRICT)]
    rows = pl.concat(
        each_mosaic(arm).select(
            "model_calls",
            error=pl.col("completeness_error").clip(_SMALLEST_ERROR),
            task=pl.lit(arm.task),
            title=pl.lit(
                method_title(arm.model_dump()) + (", Captum's" if arm.setting == "captum" else "")
            ),
        )
        for arm in shown
    )
    log = alt.Scale(type="log", nice=False, padding=12)
    points = (
        alt.Chart()
        .mark_point(size=36, opacity=0.7, strokeWidth=1.5)
        .encode(
            alt.X("model_calls:Q", title="Model calls (log scale)", scale=log).axis(
                values=[1, 3, 10, 30, 100, 300, 1000], format="d"
            ),
            alt.Y("error:Q", title="Completeness error (log scale)", scale=log).axis(
                values=[1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100], format=",~%"
            ),
            *series("title", rows),
        )
    )
    limit = alt.Chart().mark_rule(color=GREY, strokeDash=[4, 3]).encode(y=alt.datum(PAPER_ERROR))
    header = alt.Header(labelFontSize=13, labelFontWeight="bold")
    return (
        alt.layer(points, limit, data=rows)
        .properties(width=270, height=240)
        .facet(alt.Facet("task:N", title=None, sort=None, header=header), columns=3)
    )
