"""CSV tables that are safe to open in a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.files import FORMAT_VERSION, write_text

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_NAMES = (
    *("task", "variant", "model", "baseline", "group", "setting", "paper"),
    *("class", "classes_left_out", "best", "best_by_textfocus", "other"),
)


def table_of(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """A frame of `rows`. A column's type follows from all of them, as the first may be empty."""
    return pl.DataFrame(rows, infer_schema_length=None)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write `table` as CSV, with six significant digits and the column `format_version`."""
    # A leading quote stops a spreadsheet from running a cell or a heading as a formula.
    text = pl.col(pl.String)
    is_harmless = ~text.str.contains(_FORMULA) | text.str.contains(_NUMBER)
    safe = table.with_columns(pl.when(is_harmless).then(text).otherwise("'" + text).name.keep())
    safe = safe.rename(lambda name: f"'{name}" if re.match(_FORMULA, name) else name)
    rounded = safe.with_columns(pl.col(pl.Float64, pl.Float32).round_sig_figs(6))
    write_text(path, rounded.with_columns(format_version=FORMAT_VERSION).write_csv())


def read_table(path: Path) -> pl.DataFrame:
    """Read what `write_table` wrote. Names stay strings, also where a task is called 2024."""
    content = path.read_bytes()
    header = content.partition(b"\n")[0].decode().split(",")
    types: dict[str, Any] = dict.fromkeys(_NAMES, pl.String) | {"ahead": pl.Boolean}
    overrides = {name: kind for name, kind in types.items() if name in header}
    table = pl.read_csv(content, schema_overrides=overrides, infer_schema_length=None)
    return table.drop("format_version")
