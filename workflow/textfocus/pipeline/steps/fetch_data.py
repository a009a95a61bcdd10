"""Get a task's rows. This step runs where there is internet."""

from collections import Counter
from pathlib import Path

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashing import checksum
from textfocus.core.progress import log
from textfocus.data import BUNDLED_SAMPLE
from textfocus.data.files import read_table
from textfocus.data.hub import list_data, locate_data
from textfocus.data.rows import order_rows
from textfocus.data.splits import choose_split
from textfocus.ranking import schemas
from textfocus.ranking.tasks import DataSource


def fetch_data(
    source: DataSource, mirror: str | None, seed: int, block_rows: int, output: Path
) -> None:
    paths = _locate(source, mirror)
    # The hub marks rows without a label with -1, as in the test splits of GLUE.
    unlabelled = source.unlabelled or ("-1" if source.dataset else None)
    options = source.model_copy(update={"unlabelled": unlabelled})
    parts = [read_table(path, options) for path in paths.values()]
    rows, repeated = order_rows(pl.concat(part.rows for part in parts), seed, block_rows)
    dropped = sum((part.dropped for part in parts), Counter(repeated))
    if rows.is_empty():
        raise TextFocusError(f"{', '.join(paths)} has no usable rows. Dropped: {dict(dropped)}.")
    notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))
    for notice in notices:
        log.warning("%s", notice)
    schemas.ROWS.write(
        rows,
        output,
        source=source.model_dump(mode="json", exclude_defaults=True),
        sha256={name: checksum(path) for name, path in paths.items()},
        rows=rows.height,
        dropped=dropped,
        notices=notices,
        label_names=parts[0].label_names,
    )


def _locate(source: DataSource, mirror: str | None) -> dict[str, Path]:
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
