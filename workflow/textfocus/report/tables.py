"""CSV tables that are safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from textfocus.core.files import FORMAT_VERSION, write_text

_NAMES = (
    *("task", "variant", "model", "baseline", "group", "setting", "paper"),
    *("class", "classes_left_out", "best", "best_by_textfocus"),
)


def write_table(table: pl.DataFrame, path: Path) -> None:
    # A leading quote stops a spreadsheet from running a cell as a formula.
    safe = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    rounded = safe.with_columns(pl.col(pl.Float64, pl.Float32).round_sig_figs(6))
    write_text(path, rounded.with_columns(format_version=FORMAT_VERSION).write_csv())


def read_table(path: Path) -> pl.DataFrame:
    """Names stay strings, also where a task is called 2024."""
    content = path.read_bytes()
    header = content.partition(b"\n")[0].decode().split(",")
    overrides = {name: pl.String for name in _NAMES if name in header}
    table = pl.read_csv(content, schema_overrides=overrides, infer_schema_length=None)
    return table.drop("format_version")
