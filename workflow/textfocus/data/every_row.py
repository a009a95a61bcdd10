"""Read every row of a task's file, in its order: also repeated, unlabelled and empty ones."""

from pathlib import Path

import polars as pl

from textfocus.data.files import Table
from textfocus.data.labels import canonical_label
from textfocus.data.options import ReadOptions
from textfocus.data.unlabelled import read_rows

# A row that the readers drop for one of these reasons has a text like any other.
_LACKS_ONLY_A_LABEL = r"^(no label|unlabelled \(.*\))$"


def read_every_row(
    path: Path,
    options: ReadOptions | None = None,
    pair_column: str | None = None,
    ignore_labels: bool = False,
) -> Table:
    """`line`, `text`, `label`, any `pair`, and the `error` of a row that holds no input."""
    table = read_rows(path, options, pair_column, ignore_labels)
    rows = pl.concat([table.rows, *table.left_out], how="diagonal").sort("line")
    lacks_label = pl.col("reason").str.contains(_LACKS_ONLY_A_LABEL).fill_null(False)
    label: pl.Expr = pl.lit(None, pl.String)
    if "label" in table.rows:
        spellings = {
            one: canonical_label(one) or None for one in rows["label"].drop_nulls().unique()
        }
        label = pl.when(~lacks_label).then(pl.col("label").replace(spellings))
    error: pl.Expr = pl.when(~lacks_label).then("reason")
    if pair_column:
        error = error.fill_null(pl.when(pl.col("pair") == "").then(pl.lit("no second text")))
    texts = ["text", "pair"] if pair_column else ["text"]
    table.rows = rows.select("line", *texts, label=label, error=error)
    table.rows = table.rows.head(rows.height - table.final_blank_lines)
    return table
