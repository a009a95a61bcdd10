"""Parquet files with a declared schema, a format version and notes on how they were made."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.files import FORMAT_VERSION, atomic, check_format

_METADATA_KEY = "textfocus"
# The SHA-256 of the file as it is with zeros in this value's place. A file may lack it.
_CHECKSUM_KEY, _BLANK = "textfocus_sha256", b"0" * 64


@dataclass(frozen=True)
class Schema:
    kind: str
    columns: Mapping[str, Any]
    optional: Mapping[str, Any] = field(default_factory=dict)  # columns that a file may lack
    is_open: bool = False  # whether a table's other columns are kept, after the declared ones

    def write(self, table: pl.DataFrame, path: Path, **notes: Any) -> None:
        header = {"format_version": FORMAT_VERSION, "kind": self.kind, "notes": notes}
        metadata = {_METADATA_KEY: json.dumps(header), _CHECKSUM_KEY: _BLANK.decode()}
        kinds = {**self.columns, **{n: k for n, k in self.optional.items() if n in table}}
        others = [name for name in table.columns if self.is_open and name not in kinds]
        declared = table.select(pl.col(name).cast(kind) for name, kind in kinds.items())
        typed = declared.hstack([table.get_column(name) for name in others])
        # Through memory, since polars reports a full disk as an error of its own.
        typed.write_parquet(buffer := BytesIO(), metadata=metadata)
        content = buffer.getvalue()
        with atomic(path) as file:
            file.write(_replace_last(content, _BLANK, _digest(content)))

    def notes(self, path: Path) -> dict[str, Any]:
        return self._open(path)[1]

    def read(self, path: Path, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self._load(path, columns)[0]

    def read_with_notes(self, paths: Iterable[Path]) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
        """The rows of all these files, and each file's notes."""
        tables, notes = zip(*map(self._load, paths), strict=True)
        return pl.concat(tables), list(notes)

    def read_all(self, paths: Iterable[Path], columns: Sequence[str] | None = None) -> pl.DataFrame:
        return pl.concat([self.read(path, columns) for path in paths])

    def read_mosaics(self, paths: Iterable[Path], wanted: Sequence[int]) -> pl.DataFrame:
        """The rows of these mosaics. Only one shard is ever in memory whole."""
        return pl.concat([self.read(path).filter(pl.col("mosaic").is_in(wanted)) for path in paths])

    def _load(
        self, path: Path, columns: Sequence[str] | None = None
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        content, notes = self._open(path)
        try:
            stored = pl.read_parquet_schema(BytesIO(content))
            known = (name for name in stored if self.is_open or name in self.optional)
            whole = dict.fromkeys([*self.columns, *known])
            return pl.read_parquet(content, columns=list(columns or whole)), notes
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._damaged(path) from error

    def _open(self, path: Path) -> tuple[bytes, dict[str, Any]]:
        """The file's bytes and notes. Parquet itself would read a changed byte as another value."""
        content = path.read_bytes()
        try:
            metadata = pl.read_parquet_metadata(BytesIO(content))
            header = json.loads(metadata[_METADATA_KEY])
            version, kind, notes = (header[key] for key in ("format_version", "kind", "notes"))
        except (
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            KeyError,
            ValueError,
        ) as error:
            raise self._damaged(path) from error
        checksum = metadata.get(_CHECKSUM_KEY, "").encode()
        if checksum and checksum != _digest(_replace_last(content, checksum, _BLANK)):
            raise self._damaged(path)
        check_format(version, path)
        if kind != self.kind:
            raise self._damaged(path)
        return content, notes

    def _damaged(self, path: Path) -> TextFocusError:
        return TextFocusError(
            f"{path} is damaged, or does not hold {self.kind}. Delete it and run again."
        )


def read_header(path: Path) -> dict[str, Any]:
    """The `kind` and `notes` of a file that any schema wrote. They are not checked."""
    with path.open("rb") as file:
        return json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _replace_last(content: bytes, old: bytes, new: bytes) -> bytes:
    """The metadata ends a Parquet file, so a text that looks the same lies before it."""
    return new.join(content.rsplit(old, 1))
