"""Sentence Attribution Stability: Algorithm 1 of Mariotti et al."""

from itertools import combinations
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from textfocus.core.store import Schema
from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import heading, with_mosaics
from textfocus.ranking.arms import Arm
from textfocus.report.ranking_charts import score_boxes
from textfocus.stats.intervals import mean_interval
from textfocus.tasks.layout import Layout

STABILITY = Schema(
    "stability",
    {
        "text": pl.Int32,
        "size": pl.Int32,
        "separator": pl.String,
        "sas": pl.Float64,
        "chance": pl.Float64,
    },
)


def rank_biased_overlap(first: ArrayLike, second: ArrayLike, persistence: float) -> float:
    """Webber et al.'s extrapolated RBO, for two orders of the items 0 to n − 1."""
    # An item is in both prefixes from the later of its two ranks on.
    joins = np.maximum(np.argsort(first), np.argsort(second))
    overlaps = np.bincount(joins, minlength=len(joins)).cumsum()
    return _weighted(overlaps / np.arange(1, len(joins) + 1), persistence)


def chance_overlap(length: int, persistence: float) -> float:
    """The mean RBO of two random orders, whose prefixes of d items share d / n of them."""
    return _weighted(np.arange(1, length + 1) / length, persistence)


def _weighted(agreements: np.ndarray, persistence: float) -> float:
    weights = (1 - persistence) * persistence ** np.arange(len(agreements))
    return float(weights @ agreements + persistence ** len(agreements) * agreements[-1])


def attribution_stability(
    values: ArrayLike, segments: ArrayLike, persistence: float
) -> float | None:
    """The mean RBO over all pairs of copies. It is undefined if the attributions rank nothing."""
    sentences = np.asarray(segments)
    copies = np.asarray(values)[sentences >= 0].reshape(sentences.max() + 1, -1)
    if not np.ptp(copies, axis=1).any():
        return None
    orders = np.argsort(-copies, axis=1, kind="stable")
    return float(
        np.mean([rank_biased_overlap(a, b, persistence) for a, b in combinations(orders, 2)])
    )


def measure_stability(
    attributions: list[Path],
    mosaics: list[Path],
    layout: Layout,
    persistence: float,
    measures: Path,
) -> None:
    explained = with_mosaics(attributions, mosaics)
    rows = []
    for mosaic, values, segments in explained.select("mosaic", "values", "segments").iter_rows():
        text, repeat = divmod(mosaic, len(layout.repeats))
        sas = attribution_stability(values, segments, persistence)
        chance = chance_overlap(segments.count(0), persistence)
        rows.append((text, *layout.repeats[repeat], sas, chance))
    table = pl.DataFrame(rows, schema=STABILITY.columns, orient="row")
    STABILITY.write(table, measures)


def tabulate(arms: list[Arm]) -> dict[str, Any]:
    rows, panels = [], []
    for arm in arms:
        measured = STABILITY.read(arm.file)
        for (size, separator), texts in measured.group_by("size", "separator", maintain_order=True):
            sas, chance = texts.drop_nulls("sas").select("sas", "chance")
            counts = {"size": size, "separator": separator, "texts": len(sas)}
            mean = mean_interval(sas, limits=(0, 1)).columns("sas", "ci")
            rows.append(arm.columns() | counts | mean | {"std": sas.std(), "chance": chance.mean()})
        panels.append(_boxes(measured).properties(title=heading(arm, arm.task)))
    return {"stability": table_of(rows), "chart": alt.vconcat(*panels)}


def _boxes(measured: pl.DataFrame) -> Any:
    title = pl.format("{} copies, {}", "size", pl.col("separator").str.to_uppercase())
    rows, chance = measured.with_columns(title=title), measured.select(pl.mean("chance")).item()
    return score_boxes(rows, rows["title"].unique(maintain_order=True).to_list(), "SAS", chance)
