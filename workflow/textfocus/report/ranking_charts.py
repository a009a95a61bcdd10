"""The score distributions, and faithfulness against cost."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from textfocus.ranking.names import with_titles
from textfocus.report.charts import BLUE, GREY, PALETTE, log_scale

_WIDTH = 560
_MOST_DOTS = 400
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right"]


def distributions(scores: pl.DataFrame, board: pl.DataFrame) -> Any:
    """The paper's Figure 7: a box for each method, over a dot for each score."""
    panels = []
    for ranked in with_titles(board).partition_by("task"):
        rows = scores.join(ranked.select("task", "variant", "title"), on=["task", "variant"])
        panel = score_boxes(rows, ranked["title"].to_list())
        panels.append(panel.properties(title=_heading(ranked)))
    return alt.vconcat(*panels)


def score_boxes(
    scores: pl.DataFrame, order: list[str], name: str = "TextFocus", chance: float = 0.5
) -> Any:
    """Quartile boxes for each `title`, with whiskers at the 5th and 95th percentiles."""
    column = name.lower()
    scores = scores.drop_nulls(column).sort("title", maintain_order=True)
    quantiles = {"low": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 0.95}
    boxes = scores.group_by("title", maintain_order=True).agg(
        **{name: pl.col(column).quantile(share, "linear") for name, share in quantiles.items()}
    )
    dots = scores.group_by("title", maintain_order=True).head(_MOST_DOTS).select("title", column)
    dots = dots.with_columns(jitter=np.random.default_rng(0).uniform(0.2, 0.8, dots.height))
    row = alt.Y("title:N", title=None, scale=alt.Scale(domain=order))

    def score(field: str) -> Any:
        title = f"{name} ({chance:.2g} is chance)"
        return alt.X(f"{field}:Q", title=title, scale=alt.Scale(domain=[0, 1]))

    box = alt.Chart(boxes).encode(y=row)
    return alt.layer(
        _chance("x", chance),
        alt.Chart(dots)
        .mark_circle(size=14, opacity=0.4, color=BLUE)
        .encode(score(column), row, alt.YOffset("jitter:Q", scale=alt.Scale(domain=[0, 1]))),
        box.mark_rule(color="#111").encode(score("low"), x2="q1"),
        box.mark_rule(color="#111").encode(score("q3"), x2="high"),
        box.mark_bar(size=20, filled=False, stroke="#111", strokeWidth=1).encode(
            score("q1"), x2="q3"
        ),
        box.mark_tick(size=20, thickness=2, color="#111", opacity=1).encode(score("median")),
    ).properties(width=_WIDTH, height=34 * len(order))


def cost(board: pl.DataFrame) -> Any:
    panels = []
    for ranked in with_titles(board).partition_by("task"):
        timed = ranked.cast(dict.fromkeys(("ci_low", "ci_high", "seconds_per_mosaic"), pl.Float64))
        timed = timed.drop_nulls("textfocus").filter(pl.col("seconds_per_mosaic") > 0)
        order = timed["title"].to_list()
        if not order:
            note = alt.Chart(alt.Data(values=[{}])).mark_text(text="No method was timed.")
            panels.append(note.properties(width=_WIDTH, height=30, title=_heading(ranked)))
            continue
        base = alt.Chart(timed).encode(
            alt.X(
                "seconds_per_mosaic:Q",
                title="Seconds for one mosaic (log scale)",
                **log_scale(timed["seconds_per_mosaic"]),
            ),
            alt.Color("title:N", title=None, scale=alt.Scale(domain=order, range=PALETTE)),
        )
        axis = {"title": "TextFocus, with its 95% interval", "scale": alt.Scale(zero=False)}
        bars = base.mark_rule().encode(alt.Y("ci_low:Q", **axis), y2="ci_high")
        points = base.mark_point(size=80, filled=True, opacity=1).encode(
            alt.Y("textfocus:Q", **axis),
            alt.Shape("title:N", title=None, scale=alt.Scale(domain=order, range=_SHAPES)),
        )
        panel = alt.layer(_chance("y"), points, bars)
        panels.append(panel.properties(width=_WIDTH, height=260, title=_heading(ranked)))
    return alt.vconcat(*panels).resolve_scale(color="independent", shape="independent")


def _chance(channel: str, chance: float = 0.5) -> Any:
    line = alt.Chart(alt.Data(values=[{}])).mark_rule(color=GREY, strokeDash=[4, 3])
    return line.encode(**{channel: alt.datum(chance)})


def _heading(ranked: pl.DataFrame) -> str:
    return f"{ranked['task'][0]}: {ranked['model'][0]}"
