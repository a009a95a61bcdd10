"""The phrase explainers' cost and quality."""

from typing import Any

import altair as alt
import polars as pl

from textfocus.ranking.names import EXPLAINER_TITLES
from textfocus.report.charts import BLUE, PALETTE, log_scale

_MEASURES = {
    "deletion_by_deleting": "Top phrases deleted (lower is better)",
    "insertion_by_deleting": "Top phrases kept, rest deleted (higher is better)",
    "deletion_by_masking": "Top phrases masked (lower is better)",
    "insertion_by_masking": "Top phrases kept, rest masked (higher is better)",
    "sentiment_correlation": "Plausibility: rank correlation with people",
    "sign_agreement": "Plausibility: same sign as people",
}


def runtime(each_text: pl.DataFrame) -> Any:
    rows = each_text.with_columns(pl.col("explainer").replace(EXPLAINER_TITLES))
    names = rows["explainer"].unique(maintain_order=True).to_list()

    def log_axis(channel: Any, field: str, title: str) -> Any:
        return channel(f"{field}:Q", title=title, **log_scale(rows[field]))

    points = (
        alt.Chart(rows.select("tokens", "seconds", "model_calls", "explainer"))
        .mark_point(size=70, strokeWidth=2, opacity=0.85)
        .encode(
            log_axis(alt.X, "tokens", "Tokens in the text (log scale)"),
            alt.Color("explainer:N", title=None, scale=alt.Scale(domain=names, range=PALETTE)),
            alt.Shape("explainer:N", title=None, scale=alt.Scale(domain=names)),
        )
        .properties(width=290, height=230)
    )
    return alt.hconcat(
        points.encode(log_axis(alt.Y, "seconds", "Seconds (log scale)")),
        points.encode(log_axis(alt.Y, "model_calls", "Model calls (log scale)")),
    )


def evaluation(means: pl.DataFrame) -> Any:
    rows = means.cast({"ci_low": pl.Float64, "ci_high": pl.Float64})
    rows = rows.with_columns(pl.col("explainer").replace(EXPLAINER_TITLES))
    panels = []
    for index, (measure, title) in enumerate(_MEASURES.items()):
        shown = rows.filter(measure=measure)
        names = [name for name in EXPLAINER_TITLES.values() if name in shown["explainer"]]
        axis = alt.Axis(labels=index % 2 == 0, ticks=False)
        base = alt.Chart(shown).encode(alt.Y("explainer:N", title=None, sort=names, axis=axis))
        unit = None if title.startswith("Plausibility") else "Probability of the predicted class"
        scale = alt.Scale(zero=False)
        panel = base.mark_rule(color=BLUE).encode(
            alt.X("ci_low:Q", title=unit, scale=scale, axis=alt.Axis(tickCount=5)), x2="ci_high"
        ) + base.mark_circle(size=70, opacity=1, color=BLUE).encode(x="mean:Q")
        heading = alt.Title(title, frame="group")
        panels.append(panel.properties(width=310, height=22 * max(1, len(names)), title=heading))
    return alt.concat(*panels, columns=2)
