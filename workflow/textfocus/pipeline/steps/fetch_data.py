"""Get a task's rows. This step runs where there is internet."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import checksum
from textfocus.core.progress import log
from textfocus.data import BUNDLED_SAMPLE
from textfocus.data.files import Table
from textfocus.data.hub import list_data, locate_data
from textfocus.data.questions import order_questions, read_questions, read_squad
from textfocus.data.rows import order_rows
from textfocus.data.splits import choose_split
from textfocus.data.unlabelled import read_rows
from textfocus.ranking import schemas
from textfocus.ranking.tasks import DataSource

# In one block. Answering a question costs far more than classifying a text.
_MOST_QUESTIONS = 100


def fetch_data(
    source: DataSource,
    mirror: str | None,
    seed: int,
    block_rows: int,
    output: Path,
    has_questions: bool = False,
) -> None:
    read = _read_questions if has_questions else read_source
    rows, notes = read(source, mirror, seed, block_rows)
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
    parts = [_read_texts(path, options) for path in paths.values()]
    if len({"label" in part.rows for part in parts}) > 1:
        raise TextFocusError(
            f"only some of {', '.join(paths)} have labels. Choose one with --file."
        )
    rows, repeated = order_rows(pl.concat(part.rows for part in parts), seed, block_rows)
    return rows, _notes(source, paths, parts, rows, repeated)


def _read_texts(path: Path, source: DataSource) -> Table:
    try:
        return read_rows(path, source, source.pair_column, source.ignore_labels)
    except TextFocusError:
        if read_squad(path, source.encoding) is None:
            raise
    raise TextFocusError(
        f"{path} holds questions. Give a generative model without label words, and in a config "
        "set the task's `questions: true`."
    )


def _read_questions(
    source: DataSource, mirror: str | None, seed: int, block_rows: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    paths, columns = locate_source(source, mirror), (source.question_column, source.answer_column)
    parts = [read_questions(path, source, *columns) for path in paths.values()]
    every = pl.concat(part.rows for part in parts)
    rows = order_questions(every, seed).with_columns(
        label=None, block=pl.int_range(pl.len()) // min(block_rows, _MOST_QUESTIONS)
    )
    return rows, _notes(source, paths, parts, rows, {"duplicate": every.height - rows.height})


def _notes(
    source: DataSource,
    paths: dict[str, Path],
    parts: list[Table],
    rows: pl.DataFrame,
    repeated: dict[str, int],
) -> dict[str, Any]:
    dropped = sum((part.dropped for part in parts), Counter(repeated))
    if rows.is_empty():
        raise TextFocusError(f"{', '.join(paths)} has no usable rows. Dropped: {dict(dropped)}.")
    return {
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
