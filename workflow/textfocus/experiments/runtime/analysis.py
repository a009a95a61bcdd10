"""The GrammarSHAP paper's Table 1, and how the cost grows with a text's length."""

from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

from textfocus.experiments.comparisons import series
from textfocus.experiments.phrases import EXPLAINER_TITLES
from textfocus.experiments.phrases.records import EXPLANATIONS
from textfocus.explanations.page import viewer_data
from textfocus.explanations.records import load_explanation
from textfocus.methods.options import default_kernel_samples
from textfocus.report.charts import log_scale
from textfocus.report.results import Results

_SHOWN_TEXTS = 4
# Our reading of the paper's claim that masking is 60 times faster than a background set.
PAPER_BACKGROUND_TEXTS = 60


def tabulate(explanations: list[Path], models: dict[str, str]) -> dict[str, Any]:
    each_text = pl.concat(map(_costs, explanations))
    summary = each_text.group_by("task", "explainer", maintain_order=True).agg(
        texts=pl.len(),
        seconds_per_text=pl.col("seconds").mean(),
        model_calls_per_text=pl.col("model_calls").mean(),
        tokens_per_text=pl.col("tokens").mean(),
        projected_full_seconds_per_text=pl.col("projected").mean(),
        settings=pl.col("settings").first(),
        device=pl.col("device").first(),
    )
    table = summary.with_columns(model=pl.col("task").replace_strict(models))
    return {"runtime": table, "chart": _chart(each_text)}


def section_values(results: Results) -> dict[str, Any]:
    """For each task, its first texts as the viewer shows them, with every explainer's values."""
    shown = {}
    for task in dict.fromkeys(row["task"] for row in results.rows("runtime")):
        files = results.under(f"explanations/{task}/rows")
        columns = [EXPLANATIONS.read(file)["explanation"][:_SHOWN_TEXTS] for file in files]
        views = [
            viewer_data(list(map(load_explanation, one))) for one in zip(*columns, strict=True)
        ]
        shown[task] = {"views": views, "parser": EXPLANATIONS.notes(files[0])["parser"]}
    return {"explanations": shown, "explainer_titles": EXPLAINER_TITLES}


def _costs(path: Path) -> pl.DataFrame:
    costs, [notes] = EXPLANATIONS.read_with_notes([path])
    full_calls = [PAPER_BACKGROUND_TEXTS * default_kernel_samples(n) for n in costs["words"]]
    projected = pl.col("seconds") / pl.col("model_calls") * pl.Series(full_calls)
    return costs.drop("explanation").with_columns(
        task=pl.lit(path.parents[1].name),
        explainer=pl.lit(path.stem),
        projected=projected if path.stem == "additive_kernel_shap" else pl.lit(None, pl.Float64),
        settings=pl.lit(", ".join(f"{key} {value}" for key, value in notes["settings"].items())),
        device=pl.lit(notes["device"]),
    )


def _chart(each_text: pl.DataFrame) -> Any:
    rows = each_text.with_columns(pl.col("explainer").replace(EXPLAINER_TITLES))

    def log_axis(channel: Any, field: str, title: str) -> Any:
        return channel(f"{field}:Q", title=title, **log_scale(rows[field]))

    length = log_axis(alt.X, "tokens", "Tokens in the text (log scale)")
    points = (
        alt.Chart(rows.select("tokens", "seconds", "model_calls", "explainer"))
        .mark_point(size=70, strokeWidth=2, opacity=0.85)
        .encode(length, *series("explainer", rows))
        .properties(width=280, height=190)
    )
    return alt.vconcat(
        points.encode(log_axis(alt.Y, "seconds", "Seconds (log scale)")),
        points.encode(log_axis(alt.Y, "model_calls", "Model calls (log scale)")),
    )
