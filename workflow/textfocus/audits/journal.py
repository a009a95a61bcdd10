"""Finished work, kept on disk as it is done, so that a repeated audit does only what is missing."""

import json
import time
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from textfocus.audits import schemas
from textfocus.core.errors import TextFocusError

# A killed audit loses one part and what waits to be saved, so about twice this much work.
_SECONDS_AT_RISK = 10
_MOST_GROWTH = 4

_Item = TypeVar("_Item")


class Journal:
    """A mapping from hashes to JSON values, which is saved every few seconds and on leaving it.

    Each save adds a file to `folder` and changes none, so jobs can share it. Without a folder,
    nothing is saved. `wanted` limits the keys that are read back.
    """

    def __init__(self, folder: Path | None, wanted: Collection[int] | None = None):
        self._folder, self._saved_at = folder, time.monotonic()
        self._earlier: dict[int, str] = {}
        self._new: dict[int, str] = {}
        self._unsaved: list[int] = []
        is_wanted = pl.lit(True) if wanted is None else pl.col("key").is_in(list(wanted))
        files = folder.glob("*.parquet") if folder else ()
        for file in sorted(files, key=lambda file: file.stat().st_mtime_ns):
            with suppress(TextFocusError):  # the work of a damaged file is done again
                self._earlier.update(schemas.JOURNAL.read(file).filter(is_wanted).iter_rows())

    def __contains__(self, key: int) -> bool:
        return key in self._new or key in self._earlier

    def __getitem__(self, key: int) -> Any:
        return json.loads(self._new.get(key) or self._earlier[key])

    def __setitem__(self, key: int, value: Any) -> None:
        self._new[key] = json.dumps(value)
        self._unsaved.append(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= _SECONDS_AT_RISK / 2:
            self._save()

    def forget_new(self) -> None:
        """Drop the entries made since opening, once something else has kept their results."""
        self._new, self._unsaved = {}, []

    def _save(self) -> None:
        if self._folder and self._unsaved:
            values = [self._new[key] for key in self._unsaved]
            entries = pl.DataFrame({"key": self._unsaved, "value": values})
            schemas.JOURNAL.write(entries, self._folder / f"{uuid.uuid4().hex}.parquet")
        self._unsaved, self._saved_at = [], time.monotonic()


def paced(items: Sequence[_Item], most: int) -> Iterator[Sequence[_Item]]:
    """Yield the items in parts of up to `most`, each of which the caller finishes in seconds."""
    done, size = 0, 1
    while done < len(items):
        started = time.monotonic()
        yield items[done : done + size]
        done += size
        growth = _SECONDS_AT_RISK / max(time.monotonic() - started, 1e-6)
        size = max(1, min(most, int(size * min(growth, _MOST_GROWTH))))
