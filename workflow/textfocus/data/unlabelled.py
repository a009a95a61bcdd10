"""Read a task's file, whether or not it has labels."""

from pathlib import Path

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import Table, read_table
from textfocus.data.files.columns import look_like_labels
from textfocus.data.options import NoLabelsError, ReadOptions


def read_rows(
    path: Path,
    options: ReadOptions | None = None,
    pair_column: str | None = None,
    ignore_labels: bool = False,
) -> Table:
    """Either every row has a label, or there is no column `label`."""
    others = {"pair": pair_column} if pair_column else {}
    try:
        table = read_table(path, options, needs_labels=not ignore_labels, others=others)
    except NoLabelsError:
        table, ignore_labels = read_table(path, options, needs_labels=False, others=others), True
    except TextFocusError:
        if (prose := _as_prose(path, options, others)) is None:
            raise
        table = prose
    if ignore_labels:
        table.rows, table.label_names = table.rows.drop("label", strict=False), {}
    if pair_column:
        table.drop("no second text", pl.col("pair") == "")
    if table.rows.is_empty():
        raise TextFocusError(f"no row of {path} has a second text. Check --pair-column.")
    return table


def _as_prose(path: Path, options: ReadOptions | None, others: dict[str, str]) -> Table | None:
    """A text on each line, whose commas made the file look like a broken table."""
    try:
        table = read_table(path, options, needs_labels=False, others=others)
    except TextFocusError:
        return None
    fields = table.rows["text"].str.split(",").list
    ends = (fields.first().to_list(), fields.last().to_list())
    if table.how.get("delimiter") != "none" or any(map(look_like_labels, ends)):
        return None
    table.notices.append("Each line was read as one text, without a label.")
    return table
