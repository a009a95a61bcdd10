"""The phrase explainers' mean measures, and the paper's claims about a background set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.evidence import (
    ABOVE_ZERO,
    BELOW_ZERO,
    Range,
    verdict,
)
from textfocus.experiments.phrases import EXPLAINER_TITLES
from textfocus.ranking import schemas
from textfocus.report.charts import BLUE
from textfocus.stats.intervals import Interval, mean_interval

# For each measure, the claim and what a background set should do to it.
BACKGROUND_CLAIMS: Mapping[str, tuple[str, Range]] = {
    "opposing_phrases_found": ("hides phrases that people label as opposing", BELOW_ZERO),
    "opposing_share": ("gives less weight against the prediction", BELOW_ZERO),
    "separator_share": ("inflates SEP", ABOVE_ZERO),
}
_MEASURES = {
    "deletion_by_deleting": "Top phrases deleted (lower is better)",
    "insertion_by_deleting": "Top phrases kept, rest deleted (higher is better)",
    "deletion_by_masking": "Top phrases masked (lower is better)",
    "insertion_by_masking": "Top phrases kept, rest masked (higher is better)",
    "sentiment_correlation": "Plausibility: rank correlation with people",
    "sign_agreement": "Plausibility: same sign as people",
}


def tabulate(measures: list[Path], model: str) -> dict[str, Any]:
    values = schemas.MEASURES.read_all(measures).drop_nulls("value")
    groups = values.group_by("measure", "explainer", maintain_order=True)
    means = table_of(
        [
            {"measure": measure, "explainer": explainer}
            | _interval(mean_interval(group["value"], _limits(measure)), "mean")
            for (measure, explainer), group in groups
        ]
    )
    tests = table_of([_test(values, measure) for measure in BACKGROUND_CLAIMS])
    described = {"task": pl.lit(measures[0].parent.name), "model": pl.lit(model)}
    return {
        "phrase_evaluation": means.with_columns(**described),
        "background_claims": tests.with_columns(**described),
        "chart": _chart(means),
    }


def _interval(interval: Interval, name: str) -> dict[str, Any]:
    return {"texts": interval.samples, **interval.columns(name, "ci")}


def _limits(measure: str) -> tuple[float, float]:
    return (-1 if measure == "sentiment_correlation" else 0), 1


def _test(values: pl.DataFrame, measure: str) -> dict[str, Any]:
    claim, agrees = BACKGROUND_CLAIMS[measure]
    masked, swapped = (
        values.filter(measure=measure, explainer=name).select("text", "value")
        for name in ("grammar_shap", "grammar_shap_background")
    )
    pairs = masked.join(swapped, on="text").sort("text")
    change = mean_interval(pairs["value_right"] - pairs["value"], limits=(-1, 1))
    return {
        "claim": f"It {claim}",
        "measure": measure,
        "with_mask": pairs["value"].mean(),
        "with_background": pairs["value_right"].mean(),
        **_interval(change, "difference"),
        "verdict": verdict(change, agrees),
    }


def _chart(means: pl.DataFrame) -> Any:
    rows = means.cast({"ci_low": pl.Float64, "ci_high": pl.Float64})
    rows = rows.with_columns(pl.col("explainer").replace(EXPLAINER_TITLES))
    panels = []
    for measure, title in _MEASURES.items():
        shown = rows.filter(measure=measure)
        names = [name for name in EXPLAINER_TITLES.values() if name in shown["explainer"]]
        axis = alt.Axis(ticks=False)
        base = alt.Chart(shown).encode(alt.Y("explainer:N", title=None, sort=names, axis=axis))
        unit = None if title.startswith("Plausibility") else "Probability of the prediction"
        scale = alt.Scale(zero=False)
        panel = base.mark_rule(color=BLUE).encode(
            alt.X("ci_low:Q", title=unit, scale=scale, axis=alt.Axis(tickCount=3)), x2="ci_high"
        ) + base.mark_circle(size=70, opacity=1, color=BLUE).encode(x="mean:Q")
        heading = alt.Title(title, frame="bounds")
        panels.append(panel.properties(width=160, height=22 * max(1, len(names)), title=heading))
    return alt.vconcat(*panels)
