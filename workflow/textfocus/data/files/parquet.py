"""Parquet, with the hub's conventions for labels."""

import io
import json
import warnings
from typing import BinaryIO

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.columns import SAMPLE_ROWS, choose_columns
from textfocus.data.files.rows import LabelledFile
from textfocus.data.files.source import Source
from textfocus.data.options import ReadOptions, setting

_SLICE_ROWS = 100_000


def read_parquet(source: Source, options: ReadOptions) -> LabelledFile:
    # polars would expand a path's glob characters, and would bypass gzip to reach the descriptor.
    with source.open() as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Extension type")  # Such as the periods of pandas.
        try:
            return _read(io.BytesIO(stream.read()) if source.gzipped else stream, options)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            detail = str(error).partition("\n")[0]
            raise TextFocusError(f"it is not valid Parquet ({detail}). Copy it again.") from None


def _read(stream: BinaryIO, options: ReadOptions) -> LabelledFile:
    metadata = pl.read_parquet_metadata(stream)
    stream.seek(0)
    table = pl.scan_parquet(stream)
    count = table.select(pl.len()).collect().item()
    limits.check_rows(count)
    schema = table.collect_schema()
    columns = choose_columns(schema.names(), _sample(table), options)
    pairs = table.select(
        text=_chosen("text", columns.text, schema), label=_chosen("label", columns.label, schema)
    )
    rows = _within_size(pairs, count)
    names = _hub_class_names(metadata, schema.names()[columns.label])
    how = {"format": "Parquet", **columns.describe()}
    if names:
        how["label names"] = ", ".join(f"{index}={name}" for index, name in enumerate(names))
    if not names and not _counts_from_zero(rows["label"]):
        return LabelledFile(rows, {}, how)
    labelled = rows.filter(pl.col("label") != "-1")
    return LabelledFile(labelled, {"unlabelled (-1)": len(rows) - len(labelled)}, how)


def _sample(table: pl.LazyFrame) -> list[tuple[str, ...]]:
    # Old writers store text as binary, but so are images: it is decoded only if chosen.
    cells = {
        str(position): _as_text(position, kind)
        if _is_flat(kind) and kind != pl.Binary
        else pl.repeat("", pl.len())
        for position, kind in enumerate(table.collect_schema().dtypes())
    }
    return table.head(SAMPLE_ROWS).select(**cells).collect().rows()


def _chosen(role: str, position: int, schema: pl.Schema) -> pl.Expr:
    kind = schema.dtypes()[position]
    if not _is_flat(kind):
        raise TextFocusError(
            f"the column {schema.names()[position]!r} holds lists or objects. Pass "
            f"{setting(f'{role}_column', 'NAME')} for a column with one {role} in each row."
        )
    return _as_text(position, kind)


def _is_flat(kind: pl.DataType) -> bool:
    return not kind.is_nested() and kind != pl.Duration and not isinstance(kind, pl.Extension)


def _as_text(position: int, kind: pl.DataType) -> pl.Expr:
    # By position, since polars reads a name such as "*" or "^a$" as a pattern.
    column = pl.nth(position)
    return (column.fill_nan(None) if kind.is_float() else column).cast(pl.String).fill_null("")


def _within_size(table: pl.LazyFrame, count: int) -> pl.DataFrame:
    """Read in growing slices, to stop early where a small file unpacks beyond the limit."""
    slices = [table.head(SAMPLE_ROWS).collect()]
    done, size = len(slices[0]), _size(slices[0])
    limits.check_bytes(size)
    while done < count:
        slices.append(table.slice(done, min(4 * done, _SLICE_ROWS)).collect())
        done += len(slices[-1])
        size += _size(slices[-1])
        limits.check_bytes(size)
    return pl.concat(slices)


def _size(rows: pl.DataFrame) -> int:
    return sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in rows)


def _hub_class_names(metadata: dict[str, str], column: str) -> list[str]:
    try:
        return list(json.loads(metadata["huggingface"])["info"]["features"][column]["names"])
    except (KeyError, TypeError, ValueError):
        return []


def _counts_from_zero(labels: pl.Series) -> bool:
    """Whether -1 stands apart from indices 0, 1, 2... rather than on a scale such as -1, 0, 1."""
    others = set(labels.unique()) - {"-1", ""}
    return {"0", "1", "2"} <= others and all(map(str.isdecimal, others))
