"""The rows of a file of texts, with or without labels, and the order in which a run uses them."""

from functools import partial
from pathlib import Path

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.data.files import Table, read_table
from textfocus.data.files.columns import look_like_labels
from textfocus.data.files.formats import name_of
from textfocus.data.files.table import OTHER_COLUMNS
from textfocus.data.frames import AnyFrame
from textfocus.data.labels import canonical_label
from textfocus.data.options import NoLabelsError, ReadOptions, WantedColumn

# A row that the readers drop for one of these reasons has a text like any other.
_LACKS_ONLY_A_LABEL = r"^(no label|unlabelled \(.*\))$"


def read_rows(
    source: "Path | AnyFrame",
    options: ReadOptions | None = None,
    pair_column: str | None = None,
    ignore_labels: bool = False,
    *,
    keep_columns: bool = False,
) -> Table:
    """Read the usable rows, as `line`, `text`, `label` and, given `pair_column`, `pair`.

    Either every row has a label, or there is no column `label`. With `keep_columns`, the file's
    remaining columns, if it has any, come as text in the struct column `other_columns`.
    """
    others = {"pair": WantedColumn((pair_column,))} if pair_column else {}
    read = partial(read_table, source, options, others=others, keep_columns=keep_columns)
    try:
        table = read(labels="ignored" if ignore_labels else "needed")
    except NoLabelsError:
        table = read(labels="ignored")
    except TextFocusError as error:
        try:
            table = read(labels="optional")
        except TextFocusError:
            raise error from None
        if not _is_prose(table):
            raise
        table.notices.append("Each line was read as one text, without a label.")
    if pair_column:
        table.drop("no second text", pl.col("pair") == "")
    if table.rows.is_empty():
        raise TextFocusError(f"no row of {name_of(source)} has a second text. Check --pair-column.")
    return table


def read_every_row(
    source: "Path | AnyFrame",
    options: ReadOptions | None = None,
    pair_column: str | None = None,
    ignore_labels: bool = False,
    *,
    keep_columns: bool = False,
) -> Table:
    """Read as `read_rows` does, but return the unlabelled and the empty rows too, in their places.

    The column `label` is always there, and may be null. The column `error` says why a row holds
    no input for a model, and is null in all the others.
    """
    table = read_rows(source, options, pair_column, ignore_labels, keep_columns=keep_columns)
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
    inputs = [name for name in ("text", "pair", OTHER_COLUMNS) if name in rows]
    table.rows = rows.select("line", *inputs, label=label, error=error)
    table.rows = table.rows.head(rows.height - table.final_blank_lines)
    return table


def _is_prose(table: Table) -> bool:
    """Tell whether each line is one text, whose commas made the file look like a broken table."""
    fields = table.rows["text"].str.split(",").list
    ends = (fields.first().to_list(), fields.last().to_list())
    return table.how.get("delimiter") == "none" and not any(map(look_like_labels, ends))


def order_rows(
    rows: pl.DataFrame, seed: int, block_rows: int
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Shuffle the distinct rows by a seeded hash of their text, and number their blocks.

    Returns those rows, with the hash as `row`, and the counts of the rows left out, by reason.
    """
    texts = [name for name in ("text", "pair") if name in rows]
    label = pl.col("label") if "label" in rows else pl.lit(None, pl.String)
    distinct = rows.select(*texts, label=label).unique()
    agreed = distinct.filter(pl.struct(texts).is_unique())
    dropped = {
        "duplicate": rows.height - distinct.height,
        "same text with different labels": distinct.height - agreed.height,
    }
    hashes = pl.Series(
        [stable_hash(seed, *row) for row in agreed[texts].iter_rows()], dtype=pl.Int64
    )
    ordered = with_blocks(agreed.with_columns(row=hashes).sort("row", "text"), block_rows)
    return ordered, {reason: count for reason, count in dropped.items() if count}


def with_blocks(rows: pl.DataFrame, block_rows: int) -> pl.DataFrame:
    """Add the column `block`. A run classifies its rows a block at a time, until it has enough.

    A block has equally many rows of each label, so a rare label costs no more than a common one.
    """
    per_label = max(1, block_rows // max(1, rows["label"].n_unique()))
    return rows.with_columns(block=pl.int_range(pl.len()).over("label") // per_label)
