"""What readers see in place of config names."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from textfocus.methods.registry import METHODS
from textfocus.tasks.registry import CONTROLS


def method_title(row: Mapping[str, Any]) -> str:
    """`Integrated Gradients [UNK]`, or the variant's own name if it has one."""
    name = row["variant"].partition(".")[0]  # the rest is a study's change to it
    if row["method"] in CONTROLS:
        return CONTROLS[row["method"]]
    title = METHODS[name].title if name == row["method"] and name in METHODS else name
    return f"{title} [{token.upper()}]" if (token := baseline_token(row)) else title


def baseline_token(row: Mapping[str, Any]) -> str | None:
    """The token that a variant's settings fix as its baseline, if they fix one."""
    return None if row["baseline"] == "auto" else row["baseline"]


def with_titles(table: pl.DataFrame) -> pl.DataFrame:
    """`table`, which has a row for each variant, with the further column `title`."""
    titles = [method_title(row) for row in table.iter_rows(named=True)]
    return table.with_columns(title=pl.Series(titles, dtype=pl.String))


def listed(titles: Sequence[str]) -> str:
    """The titles as a sentence lists them: `A, B and C`."""
    *first, last = titles
    return f"{', '.join(first)} and {last}" if first else last
