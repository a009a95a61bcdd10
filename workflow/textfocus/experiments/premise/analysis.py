"""The share of texts whose Shapley value has the sign that their mosaic assumes."""

from pathlib import Path

import polars as pl

from textfocus.core.store import Schema
from textfocus.ranking.verdict.checks import Rows, outcome
from textfocus.report.tables import table_of
from textfocus.stats.intervals import share_interval

PREMISE = Schema(
    "premise",
    {
        "mosaic": pl.Int32,
        "target": pl.Int32,
        "row": pl.Int64,
        "class": pl.Int32,
        "value": pl.Float64,
    },
)
_LEAST_SHARE = 0.8


def tabulate(values: list[Path]) -> dict[str, pl.DataFrame]:
    rows = []
    for path in values:
        texts = PREMISE.read(path)
        holds = texts.filter(
            pl.col("value") != 0, (pl.col("value") > 0) == (pl.col("class") == pl.col("target"))
        )
        counts = {"task": path.stem, "mosaics": texts["mosaic"].n_unique(), "texts": texts.height}
        rows.append(counts | share_interval(holds.height, texts.height).columns("holds", "ci"))
    return {"premise": table_of(rows)}


def check(variant: str, rows: Rows) -> tuple[str, str]:
    [row] = rows
    return (
        outcome(row["holds"] >= _LEAST_SHARE, failed=row["ci_high"] < _LEAST_SHARE),
        f"{row['holds']:.0%} of {row['texts']:,} texts push the model the way that their mosaic "
        "assumes.",
    )
