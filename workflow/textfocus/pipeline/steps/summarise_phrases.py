"""The phrase explainers' mean measures, and the paper's claims about a background set."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus.experiments.claims.phrases import BACKGROUND_CLAIMS
from textfocus.experiments.claims.verdicts import verdict
from textfocus.ranking import schemas
from textfocus.report import phrase_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table
from textfocus.stats.statistics import Interval, mean_interval


def summarise_phrases(
    measures: Path, model: str, phrases: Path, background: Path, chart: Path
) -> None:
    values = schemas.MEASURES.read(measures).drop_nulls("value")
    groups = values.group_by("measure", "explainer", maintain_order=True)
    means = pl.DataFrame(
        [
            {
                "measure": measure,
                "explainer": explainer,
                **_interval(mean_interval(group["value"], _limits(measure)), "mean"),
            }
            for (measure, explainer), group in groups
        ],
        infer_schema_length=None,
    )
    claims = pl.DataFrame([_test(values, measure) for measure in BACKGROUND_CLAIMS])
    for table, path in ((means, phrases), (claims, background)):
        write_table(
            table.with_columns(task=pl.lit(measures.parent.name), model=pl.lit(model)), path
        )
    save_chart(phrase_charts.evaluation(means), chart)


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
