"""The GrammarSHAP paper's Table 1, and how the cost grows with a text's length."""

from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

from textfocus.experiments.evidence import Claim, Evidence
from textfocus.experiments.phrases import EXPLAINER_TITLES
from textfocus.experiments.phrases.records import EXPLANATIONS
from textfocus.explanations.page import viewer_data
from textfocus.explanations.records import load_explanation
from textfocus.methods.options import default_kernel_samples
from textfocus.report.charts import PALETTE, log_scale
from textfocus.report.results import Results
from textfocus.stats.intervals import mean_interval

_PAPER_SECONDS = {"partition_shap": 2, "grammar_shap": 183, "additive_kernel_shap": 3554}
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


def claims(evidence: Evidence) -> Iterator[Claim]:
    """A figure of time agrees with the paper's within a factor of two."""
    files = [path for path in evidence.files if path.match("explanations/*/rows/*.parquet")]
    not_run = None if files else "Not run: see the target runtime."

    def costs(explainer: str) -> pl.DataFrame:
        tables = [EXPLANATIONS.read(path) for path in files if path.stem == explainer]
        return pl.concat([pl.DataFrame(schema=EXPLANATIONS.columns), *tables])

    for explainer, seconds in _PAPER_SECONDS.items():
        yield Claim(
            "GrammarSHAP, Table 1",
            f"{EXPLAINER_TITLES[explainer]}'s seconds for a text",
            f"{seconds:,}",
            (seconds / 2, seconds * 2),
            mean_interval(costs(explainer)["seconds"], limits=(0, inf)),
            unlike=not_run or "Other hardware, texts and budgets than the paper's.",
        )
    masking, swapping = (
        costs(name).select(pl.col("seconds") / pl.col("model_calls")).to_series()
        for name in ("grammar_shap", "additive_kernel_shap")
    )
    texts = max(
        (EXPLANATIONS.notes(f)["settings"].get("background_texts", 0) for f in files), default=0
    )
    fewer = f"A background of {texts} texts, not {PAPER_BACKGROUND_TEXTS}."
    yield Claim(
        "GrammarSHAP, Section 3.2",
        "A coalition's time with a background set over that with MASK",
        "60",
        (30, 120),
        mean_interval(texts * swapping / masking),
        unlike=not_run or (None if texts == PAPER_BACKGROUND_TEXTS else fewer),
    )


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
        .properties(width=280, height=190)
    )
    return alt.vconcat(
        points.encode(log_axis(alt.Y, "seconds", "Seconds (log scale)")),
        points.encode(log_axis(alt.Y, "model_calls", "Model calls (log scale)")),
    )
