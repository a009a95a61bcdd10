"""Get a task's rows. This step runs where there is internet."""

from pathlib import Path

from textfocus import schemas
from textfocus.config import DataSource
from textfocus.data.files import read_labelled
from textfocus.data.hub import locate_data
from textfocus.data.rows import order_rows
from textfocus.errors import TextFocusError
from textfocus.hashing import checksum

_BUNDLED_SAMPLE = Path(__file__).parents[1] / "data" / "reviews.tsv"


def fetch_data(
    source: DataSource, mirror: str | None, seed: int, block_rows: int, output: Path
) -> None:
    if source.file is None:
        path = _BUNDLED_SAMPLE
    elif source.dataset is None:
        path = Path(source.file)
    else:
        path = locate_data(source.dataset, source.file, source.revision, mirror)
    # The hub marks rows without a label with -1, as in the test splits of GLUE.
    unlabelled = source.unlabelled or ("-1" if source.dataset else None)
    labelled = read_labelled(path, source.model_copy(update={"unlabelled": unlabelled}))
    rows, dropped = order_rows(labelled.rows, seed, block_rows)
    if rows.is_empty():
        raise TextFocusError(f"{path} has no usable rows. Dropped: {labelled.dropped | dropped}.")
    schemas.ROWS.write(
        rows,
        output,
        source=source.model_dump(mode="json", exclude_defaults=True),
        sha256=checksum(path),
        rows=rows.height,
        dropped=labelled.dropped | dropped,
    )
