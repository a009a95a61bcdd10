"""Parquet files with a declared schema, a format version and notes on how they were made."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.errors import TextFocusError
from textfocus.files import FORMAT_VERSION, atomic, check_format

_METADATA_KEY = "textfocus"


@dataclass(frozen=True)
class Schema:
    kind: str
    columns: Mapping[str, Any]

    def write(self, table: pl.DataFrame, path: Path, **notes: Any) -> None:
        header = {"format_version": FORMAT_VERSION, "kind": self.kind, "notes": notes}
        typed = table.select(pl.col(name).cast(kind) for name, kind in self.columns.items())
        # Through memory, since polars reports a full disk as an error of its own.
        typed.write_parquet(content := BytesIO(), metadata={_METADATA_KEY: json.dumps(header)})
        with atomic(path) as file:
            file.write(content.getbuffer())

    def notes(self, path: Path) -> dict[str, Any]:
        try:
            with path.open("rb") as file:
                header = json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])
        except (pl.exceptions.PolarsError, KeyError, ValueError) as error:
            raise self._damaged(path) from error
        check_format(header["format_version"], path)
        if header["kind"] != self.kind:
            raise self._damaged(path)
        return header["notes"]

    def read(self, path: Path) -> pl.DataFrame:
        self.notes(path)
        try:
            # Through a file object, since polars reads a path as a glob pattern.
            with path.open("rb") as file:
                return pl.read_parquet(file, columns=list(self.columns))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._damaged(path) from error

    def read_all(self, paths: Iterable[Path]) -> pl.DataFrame:
        return pl.concat([self.read(path) for path in paths])

    def _damaged(self, path: Path) -> TextFocusError:
        return TextFocusError(
            f"{path} is damaged, or does not hold {self.kind}. Delete it and run again."
        )
