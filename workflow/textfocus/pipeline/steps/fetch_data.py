"""Get a task's rows. This step runs where there is internet."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashing import checksum
from textfocus.core.progress import log
from textfocus.data import BUNDLED_SAMPLE
from textfocus.data.hub import list_data, locate_data
from textfocus.data.rows import order_rows
from textfocus.data.splits import choose_split
from textfocus.data.unlabelled import read_rows
from textfocus.ranking import schemas
from textfocus.ranking.tasks import DataSource


def fetch_data(
    source: DataSource, mirror: str | None, seed: int, block_rows: int, output: Path
) -> None:
    rows, notes = read_source(source, mirror, seed, block_rows)
    for notice in notes["notices"]:
        log.warning("%s", notice)
    schemas.ROWS.write(rows, output, **notes)


def read_source(
    source: DataSource, mirror: str | None, seed: int, block_rows: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The rows in their order, and notes on how they were read."""
    paths = locate_source(source, mirror)
    # The hub marks rows without a label with -1, as in the test splits of GLUE.
    unlabelled = source.unlabelled or ("-1" if source.dataset else None)
    options = source.model_copy(update={"unlabelled": unlabelled})
    parts = [
        read_rows(path, options, source.pair_column, source.ignore_labels)
        for path in paths.values()
    ]
    if len({"label" in part.rows for part in parts}) > 1:
        raise TextFocusError(
            f"only some of {', '.join(paths)} have labels. Choose one with --file."
        )
    rows, repeated = order_rows(pl.concat(part.rows for part in parts), seed, block_rows)
    dropped = sum((part.dropped for part in parts), Counter(repeated))
    if rows.is_empty():
        raise TextFocusError(f"{', '.join(paths)} has no usable rows. Dropped: {dict(dropped)}.")
    return rows, {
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
