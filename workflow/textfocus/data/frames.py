"""Take the tables that users hold, in polars or pandas."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from textfocus.core.errors import TextFocusError

if TYPE_CHECKING:
    import pandas as pd

AnyFrame: TypeAlias = "pl.DataFrame | pd.DataFrame"


def is_frame(table: Any) -> bool:
    """Tell whether this is a polars or a pandas frame, without importing pandas."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(table).__mro__}
    return bool(kinds & {("polars", "DataFrame"), ("pandas", "DataFrame")})


def spelt_out(lists: pl.Expr) -> pl.Expr:
    """Spell each list of labels as a string, such as `[joy, anger]`."""
    return pl.format("[{}]", lists.cast(pl.List(pl.String)).list.join(", "))


def as_polars(
    table: Any, columns: Sequence[str], advice: str, *, whole: bool = True
) -> pl.DataFrame:
    """Return `table` as a polars frame: all of it, or only `columns` unless `whole`.

    Anything but a frame with these columns is refused, with `advice` as the remedy.
    """
    if not is_frame(table):
        raise TextFocusError(
            f"expected a polars or pandas frame, not {type(table).__name__}. {advice}"
        )
    if missing := [name for name in columns if name not in table.columns]:
        raise TextFocusError(f"the frame has no column {missing[0]!r}. {advice}")
    table = table if whole else table[list(columns)]
    if isinstance(table, pl.DataFrame):
        return table
    try:
        converted = pl.from_pandas(table)
    except (TypeError, ValueError) as error:
        raise TextFocusError(
            f"cannot convert the pandas frame: {error}. Give each column one type and its own name."
        ) from None
    # pandas keeps no type for a column of missing values, and polars would take it for text.
    empty = [column.name for column in converted if column.is_null().all()]
    return converted.with_columns(pl.lit(None).alias(name) for name in empty)
