"""The charts of the TextFocus paper's experiments."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from textfocus.experiments.studies.arms import Arm, grouped
from textfocus.experiments.studies.completeness import PAPER_ERROR, each_mosaic
from textfocus.ranking.names import method_title
from textfocus.report.charts import BLUE, GREY, ORANGE, PALETTE, log_scale
from textfocus.report.ranking_charts import score_boxes

_SMALLEST_ERROR = 1e-5  # where a log scale starts


def comparison(arms: Sequence[Arm]) -> Any:
    panels = []
    for group in grouped(arms):
        first = group[0]
        title = alt.Title(f"{first.task}: {first.group}", subtitle=_method_and_model(first))
        panels.append(_boxes(group).properties(title=title))
    return alt.vconcat(*panels)


def sweep(arms: Sequence[Arm]) -> Any:
    """The paper's Figure 6: a row for each task, and a panel for each method."""
    rows: dict[str, list[Any]] = {}
    for group in grouped(arms):
        panel = _boxes(group).properties(width=210, title=group[0].group)
        rows.setdefault(f"{group[0].task}: {group[0].model}", []).append(panel)
    return alt.vconcat(*(alt.hconcat(*panels, title=title) for title, panels in rows.items()))


def _boxes(group: Sequence[Arm]) -> Any:
    scores = pl.concat(arm.scores().select("textfocus", title=pl.lit(arm.setting)) for arm in group)
    return score_boxes(scores, [arm.setting for arm in group])


def _method_and_model(arm: Arm) -> str:
    return f"{method_title(arm.model_dump())}, {arm.model}"


def stability(measured: Sequence[tuple[Arm, pl.DataFrame]]) -> Any:
    panels = []
    for arm, texts in measured:
        title = pl.format("{} copies, {}", "size", pl.col("separator").str.to_uppercase())
        rows = texts.with_columns(title=title)
        chance = rows.select(pl.col("chance").mean()).item()
        boxes = score_boxes(
            rows, rows["title"].unique(maintain_order=True).to_list(), "SAS", chance
        )
        panels.append(boxes.properties(title=alt.Title(arm.task, subtitle=_method_and_model(arm))))
    return alt.vconcat(*panels)


def completeness(arms: Sequence[Arm]) -> Any:
    shown = [arm for arm in arms if arm.setting != "adaptive"]  # the ranking has those mosaics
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
    names = rows["title"].unique(maintain_order=True).to_list()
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
            alt.Color("title:N", title=None, scale=alt.Scale(domain=names, range=PALETTE)),
            alt.Shape("title:N", title=None, scale=alt.Scale(domain=names)).legend(
                orient="bottom", columns=2
            ),
        )
    )
    limit = alt.Chart().mark_rule(color=GREY, strokeDash=[4, 3]).encode(y=alt.datum(PAPER_ERROR))
    header = alt.Header(labelFontSize=13, labelFontWeight="bold")
    return (
        alt.layer(points, limit, data=rows)
        .properties(width=max(220, 560 // rows["task"].n_unique()), height=260)
        .facet(alt.Facet("task:N", title=None, sort=None, header=header), columns=3)
    )


def variance(results: pl.DataFrame) -> Any:
    lengths, first = pl.col("mean_length"), results.row(0, named=True)
    lines = {
        "Closed form, falling as 1/√λ": pl.col("predicted_std"),
        "Falling as 1/λ, from the first point": first["std"] * first["mean_length"] / lengths,
    }
    names = ["Simulated", *lines]
    curves = pl.concat(results.select(lengths, std=v, name=pl.lit(k)) for k, v in lines.items())
    spreads = log_scale([*curves["std"], *results["std"]])
    channels = (
        alt.X(
            "mean_length:Q",
            title="Mean length of a text, λ (log scale)",
            **log_scale(results["mean_length"]),
        ),
        alt.Y("std:Q", title="Standard deviation of the score (log scale)", **spreads),
        alt.Color(
            "name:N", title=None, scale=alt.Scale(domain=names, range=["#111", BLUE, ORANGE])
        ),
    )
    simulated = results.select(lengths, "std", name=pl.lit(names[0]))
    return alt.layer(
        alt.Chart(curves).mark_line().encode(*channels),
        alt.Chart(simulated).mark_circle(size=50, opacity=1).encode(*channels),
    ).properties(width=420, height=260)
