"""Get a task's rows. This step runs where there is internet."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import checksum
from textfocus.core.progress import log
from textfocus.data import BUNDLED_SAMPLE
from textfocus.data.hub import list_data, locate_data
from textfocus.data.splits import choose_split
from textfocus.ranking import schemas
from textfocus.tasks.base import Task
from textfocus.tasks.registry import DEFAULT_KIND, load_task
from textfocus.tasks.settings import DataSource


def fetch_data(
    source: DataSource,
    mirror: str | None,
    seed: int,
    block_rows: int,
    output: Path,
    kind: str = DEFAULT_KIND,
) -> None:
    task = load_task(kind)
    rows, notes = read_source(task, source, mirror, seed, block_rows)
    for notice in notes["notices"]:
        log.warning("%s", notice)
    schemas.ROWS.write(rows, output, **notes)


def read_source(
    task: Task, source: DataSource, mirror: str | None, seed: int, block_rows: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The rows in their order, and notes on how they were read."""
    paths = locate_source(source, mirror)
    parts = [task.read_rows(path, source) for path in paths.values()]
    if len({"label" in part.rows for part in parts}) > 1:
        raise TextFocusError(
            f"only some of {', '.join(paths)} have labels. Choose one with --file."
        )
    rows, repeated = task.order_rows(pl.concat(part.rows for part in parts), seed, block_rows)
    dropped = sum((part.dropped for part in parts), Counter(repeated))
    if rows.is_empty():
        raise TextFocusError(f"{', '.join(paths)} has no usable rows. Dropped: {dict(dropped)}.")
    return rows, {
        "kind": task.name,
        "source": source.model_dump(mode="json", exclude_defaults=True),
        "sha256": {name: checksum(path) for name, path in paths.items()},
        "rows": rows.height,
        "dropped": dropped,
        "notices": list(dict.fromkeys(notice for part in parts for notice in part.notices)),
        "label_names": parts[0].label_names,
    }


def locate_source(source: DataSource, mirror: str | None) -> dict[str, Path]:
    if (dataset := source.dataset) is None:
        return (
            {source.file: Path(source.file)}
            if source.file
            else {"the bundled sample": BUNDLED_SAMPLE}
        )
    revision = source.revision
    files = (
        [source.file]
        if source.file
        else choose_split(dataset, list_data(dataset, revision, mirror))
    )
    return {f"{dataset}/{file}": locate_data(dataset, file, revision, mirror) for file in files}
