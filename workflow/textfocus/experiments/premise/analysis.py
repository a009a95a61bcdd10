"""The share of texts whose Shapley value has the sign that their mosaic assumes."""

from pathlib import Path

import polars as pl

from textfocus.core.store import Schema
from textfocus.core.tables import table_of
from textfocus.ranking.verdict.checks import Rows, outcome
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
# The note and the column which say that a mosaic's other texts are irrelevant to its target, where
# otherwise they speak against it.
IRRELEVANT = "of_passages"
_LEAST_SHARE = 0.8


def tabulate(values: list[Path]) -> dict[str, pl.DataFrame]:
    rows = []
    for path in values:
        texts, [notes] = PREMISE.read_with_notes([path])
        value, is_own = pl.col("value"), pl.col("class") == pl.col("target")
        if others_are_irrelevant := bool(notes.get(IRRELEVANT)):
            # Their values may have any sign, as long as the right text's is the largest.
            texts = texts.with_columns(rival=value.filter(~is_own).max().over("mosaic"))
            texts = texts.filter(is_own)
            holds = texts.filter(value > 0, value > pl.col("rival"))
        else:
            holds = texts.filter(value != 0, (value > 0) == is_own)
        counts = {"task": path.stem, "mosaics": texts["mosaic"].n_unique(), "texts": texts.height}
        share = share_interval(holds.height, texts.height).columns("holds", "ci")
        rows.append(counts | share | {IRRELEVANT: others_are_irrelevant})
    return {"premise": table_of(rows)}


def check(variant: str, rows: Rows) -> tuple[str, str]:
    [row] = rows
    claim = "texts push the model the way that their mosaic assumes"
    if row.get(IRRELEVANT):
        claim = "outputs rest more on their own text than on any other"
    return (
        outcome(row["holds"] >= _LEAST_SHARE, failed=row["ci_high"] < _LEAST_SHARE),
        f"{row['holds']:.0%} of {row['texts']:,} {claim}.",
    )
