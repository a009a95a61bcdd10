"""The phrase explainers' mean measures, and the paper's claims about a background set."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus import schemas
from textfocus.metrics.statistics import mean_interval
from textfocus.report import phrase_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table

# Each claim, its measure, and the direction in which a background set should move it.
_CLAIMS = [
    ("It hides phrases that people label as opposing", "opposing_phrases_found", -1),
    ("It gives less weight against the prediction", "opposing_share", -1),
    ("It inflates SEP", "separator_share", +1),
]


def summarise_phrases(
    measures: Path, model: str, phrases: Path, background: Path, chart: Path
) -> None:
    values = schemas.MEASURES.read(measures).drop_nulls("value")
    groups = values.group_by("measure", "explainer", maintain_order=True)
    means = pl.DataFrame(
        [
            {"measure": measure, "explainer": explainer, **_interval(group["value"], "mean")}
            for (measure, explainer), group in groups
        ],
        infer_schema_length=None,
    )
    claims = pl.DataFrame([_test(values, *claim) for claim in _CLAIMS])
    for table, path in ((means, phrases), (claims, background)):
        write_table(
            table.with_columns(task=pl.lit(measures.parent.name), model=pl.lit(model)), path
        )
    save_chart(phrase_charts.evaluation(means), chart)


def _interval(values: pl.Series, name: str) -> dict[str, Any]:
    mean, low, high, texts = mean_interval(values)
    return {"texts": texts, name: mean, "ci_low": low, "ci_high": high}


def _test(values: pl.DataFrame, claim: str, measure: str, direction: int) -> dict[str, Any]:
    masked, swapped = (
        values.filter(measure=measure, explainer=name).select("text", "value")
        for name in ("grammar_shap", "grammar_shap_background")
    )
    pairs = masked.join(swapped, on="text").sort("text")
    change = _interval(pairs["value_right"] - pairs["value"], "difference")
    if change["ci_low"] is None or change["ci_low"] <= 0 <= change["ci_high"]:
        verdict = "too few samples to say"
    else:
        verdict = "reproduced" if change["difference"] * direction > 0 else "differs"
    means = {"with_mask": pairs["value"].mean(), "with_background": pairs["value_right"].mean()}
    return {"claim": claim, "measure": measure, **means, **change, "verdict": verdict}
