"""Hand mosaics to another tool, and take its attributions back."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.ranking import schemas

_KEY = ["mosaic", "target"]
_REQUIRED = [*_KEY, "token_ids", "values"]


def for_export(mosaics: pl.DataFrame) -> pl.DataFrame:
    """A row for each mosaic and target. The texts' classes stay behind: they are the answer."""
    rows = mosaics.explode("targets", empty_as_null=False).rename({"targets": "target"})
    first = list(schemas.EXPORT.columns)
    return rows.select(*first, pl.exclude(*first, "rows", "classes"))


def read_attributions(path: Path, mosaics: pl.DataFrame) -> pl.DataFrame:
    """The file's rows for these mosaics, once they are shown to belong to them."""
    given = _typed(path)
    expected = for_export(mosaics).select(*_KEY, expected="token_ids")
    rows = expected.join(given, on=_KEY, how="left", maintain_order="left")
    for row in rows.with_columns(repeated=pl.struct(_KEY).is_duplicated()).iter_rows(named=True):
        if fault := _fault(row):
            raise TextFocusError(f"{path}, mosaic {row['mosaic']}, target {row['target']}: {fault}")
    return rows


def _typed(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as file:
            table = pl.read_parquet(file)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise TextFocusError(f"cannot read {path} as Parquet. Write it again.") from error
    if missing := [name for name in _REQUIRED if name not in table.columns]:
        raise TextFocusError(
            f"{path} has no column {missing[0]!r}. Keep the exported columns, and add `values`."
        )
    kinds = {**schemas.ATTRIBUTIONS.columns, "token_ids": schemas.EXPORT.columns["token_ids"]}
    absent = [pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in table]
    table = table.with_columns(absent)
    for name, kind in kinds.items():
        if not _fits(table[name].dtype, kind):
            raise TextFocusError(
                f"{path}: the column {name!r} holds {table[name].dtype}. Give it as {kind}."
            )
    return table.select(pl.col(name).cast(kind, strict=False) for name, kind in kinds.items())


def _fits(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, pl.List):
        return isinstance(given, pl.List | pl.Array) and _fits(given.inner, wanted.inner)
    if wanted.is_numeric() and given.is_numeric():
        return given.is_integer() or wanted.is_float()
    return given in (wanted, pl.Null)


def _fault(row: dict[str, Any]) -> str | None:
    if row["token_ids"] is None:
        return "there is no such row. Add it, or lower this method's `mosaics`."
    if row["repeated"]:
        return "there are several such rows. Keep one."
    if row["token_ids"] != row["expected"]:
        return "its token_ids are not this run's. Export again, with the same data, model and seed."
    values = np.array(row["values"] or [], dtype=float)
    if len(values) != len(row["expected"]):
        return (
            f"it has {len(values)} values for {len(row['expected'])} tokens. "
            "Give one for each token, special ones included."
        )
    return None if np.isfinite(values).all() else "a value is missing or not finite. Give 0 for it."
