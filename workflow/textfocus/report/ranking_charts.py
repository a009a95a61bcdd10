"""The score distributions, and faithfulness against cost."""

from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from textfocus.ranking.names import with_titles
from textfocus.report.charts import BLUE, GREY, PALETTE, log_scale

_WIDTH = 330  # so that a chart fits a phone at its own size
_MOST_DOTS = 400
_LONGEST_NAME = 58
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right"]


class _Score(NamedTuple):
    name: str
    column: str
    interval: str  # the prefix of the leaderboard's columns for its bounds
    chance: float


_TEXTFOCUS = _Score("TextFocus", "textfocus", "ci", 0.5)
_WORD_TEST = _Score("Word test", "word_test", "word_test", 0)


def distributions(scores: pl.DataFrame, board: pl.DataFrame) -> Any:
    """A box for each method of `board`, over a dot for each of its `scores`.

    This is the TextFocus paper's Figure 7, with a panel for each task.
    """
    panels = []
    for ranked in with_titles(board).partition_by("task"):
        rows = scores.join(ranked.select("task", "variant", "title"), on=["task", "variant"])
        score = _ordering_score(ranked)
        panel = score_boxes(rows, ranked["title"].to_list(), score.name, score.chance)
        panels.append(panel.properties(title=_heading(ranked)))
    return alt.vconcat(*panels)


def score_boxes(
    scores: pl.DataFrame, order: list[str], name: str = "TextFocus", chance: float = 0.5
) -> Any:
    """Quartile boxes for each `title`, with whiskers at the 5th and 95th percentiles."""
    column = name.lower().replace(" ", "_")
    scores = scores.drop_nulls(column).sort("title", maintain_order=True)
    quantiles = {"low": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 0.95}
    boxes = scores.group_by("title", maintain_order=True).agg(
        **{name: pl.col(column).quantile(share, "linear") for name, share in quantiles.items()}
    )
    dots = scores.group_by("title", maintain_order=True).head(_MOST_DOTS).select("title", column)
    dots = dots.with_columns(jitter=np.random.default_rng(0).uniform(0.3, 0.7, dots.height))
    # Each label stands above its box, and takes none of the width.
    above = alt.Axis(
        labelAlign="left", labelPadding=-2, labelOffset=-16, ticks=False, domain=False, grid=True
    )
    row = alt.Y("title:N", title=None, scale=alt.Scale(domain=order), axis=above)
    domain = [-1 if column == _WORD_TEST.column else 0, 1]

    def score(field: str) -> Any:
        title = f"{name} ({chance:.2g} is chance)"
        return alt.X(f"{field}:Q", title=title, scale=alt.Scale(domain=domain)).axis(tickCount=5)

    box = alt.Chart(boxes).encode(y=row)
    return alt.layer(
        _chance("x", chance),
        alt.Chart(dots)
        .mark_circle(size=14, opacity=0.4, color=BLUE)
        .encode(score(column), row, alt.YOffset("jitter:Q", scale=alt.Scale(domain=[0, 1]))),
        box.mark_rule(color="#111").encode(score("low"), x2="q1"),
        box.mark_rule(color="#111").encode(score("q3"), x2="high"),
        box.mark_bar(size=16, filled=False, stroke="#111", strokeWidth=1).encode(
            score("q1"), x2="q3"
        ),
        box.mark_tick(size=16, thickness=2, color="#111", opacity=1).encode(score("median")),
    ).properties(width=_WIDTH, height=48 * len(order))


def cost(board: pl.DataFrame) -> Any:
    """Each timed method's mean score against its seconds, with a panel for each task."""
    panels = []
    for ranked in with_titles(board).partition_by("task"):
        name, column, prefix, chance = score = _ordering_score(ranked)
        low, high = f"{prefix}_low", f"{prefix}_high"
        timed = ranked.cast(dict.fromkeys((low, high, "seconds_per_mosaic"), pl.Float64))
        timed = timed.drop_nulls(column).filter(pl.col("seconds_per_mosaic") > 0)
        order = timed["title"].to_list()
        if not order:
            note = alt.Chart(alt.Data(values=[{}])).mark_text(text="No method was timed.")
            panels.append(note.properties(width=_WIDTH, height=30, title=_heading(ranked)))
            continue
        base = alt.Chart(timed).encode(
            alt.X(
                "seconds_per_mosaic:Q",
                title=f"Seconds for one {'input' if score == _WORD_TEST else 'mosaic'} (log scale)",
                **log_scale(timed["seconds_per_mosaic"]),
            ),
            alt.Color("title:N", title=None, scale=alt.Scale(domain=order, range=PALETTE)),
        )
        axis = {"title": f"{name}, with its 95% interval", "scale": alt.Scale(zero=False)}
        bars = base.mark_rule().encode(alt.Y(f"{low}:Q", **axis), y2=high)
        points = base.mark_point(size=80, filled=True, opacity=1).encode(
            alt.Y(f"{column}:Q", **axis),
            alt.Shape("title:N", title=None, scale=alt.Scale(domain=order, range=_SHAPES)),
        )
        panel = alt.layer(_chance("y", chance), points, bars)
        panels.append(panel.properties(width=_WIDTH - 45, height=220, title=_heading(ranked)))
    return alt.vconcat(*panels).resolve_scale(color="independent", shape="independent")


def _ordering_score(ranked: pl.DataFrame) -> _Score:
    if not ranked["textfocus"].count():
        return _WORD_TEST
    return _TEXTFOCUS._replace(chance=ranked["chance"][0])


def _chance(channel: str, chance: float) -> Any:
    line = alt.Chart(alt.Data(values=[{}])).mark_rule(color=GREY, strokeDash=[4, 3])
    return line.encode(**{channel: alt.datum(chance)})


def _heading(ranked: pl.DataFrame) -> Any:
    """A long model name loses its beginning, which is a folder or an owner."""
    model = ranked["model"][0]
    subtitle = model if len(model) <= _LONGEST_NAME else f"…{model[-_LONGEST_NAME:]}"
    return alt.Title(ranked["task"][0], subtitle=subtitle, subtitleFontSize=11, limit=_WIDTH)
