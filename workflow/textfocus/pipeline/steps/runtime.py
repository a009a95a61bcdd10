"""The GrammarSHAP paper's Table 1, and how the cost grows with a text's length."""

from pathlib import Path

import polars as pl

from textfocus.ranking import schemas
from textfocus.report import phrase_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table
from textfocus.shapley.options import PAPER_BACKGROUND_TEXTS, default_kernel_samples


def tabulate_runtime(
    explanations: list[Path], models: dict[str, str], table: Path, chart: Path
) -> None:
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
    write_table(summary.with_columns(model=pl.col("task").replace_strict(models)), table)
    save_chart(phrase_charts.runtime(each_text), chart)


def _costs(path: Path) -> pl.DataFrame:
    costs, notes = schemas.EXPLANATIONS.read(path), schemas.EXPLANATIONS.notes(path)
    full_calls = [PAPER_BACKGROUND_TEXTS * default_kernel_samples(n) for n in costs["words"]]
    projected = pl.col("seconds") / pl.col("model_calls") * pl.Series(full_calls)
    return costs.drop("explanation").with_columns(
        task=pl.lit(path.parents[1].name),
        explainer=pl.lit(path.stem),
        projected=projected if path.stem == "additive_kernel_shap" else pl.lit(None, pl.Float64),
        settings=pl.lit(", ".join(f"{key} {value}" for key, value in notes["settings"].items())),
        device=pl.lit(notes["device"]),
    )
