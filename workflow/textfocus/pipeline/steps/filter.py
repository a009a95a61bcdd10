"""Filter a block of classified rows into a design's pool."""

from pathlib import Path

from textfocus.core.files import write_json
from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout
from textfocus.ranking.pools import Block, class_counts, filter_block


def filter_rows(
    predictions: Path,
    reference: list[Path],
    design: Layout,
    min_accuracy: float | None,
    output: Path,
    counts: Path,
) -> None:
    lengths_of = schemas.PREDICTIONS.read_all(reference) if reference else None
    pool = filter_block(Block.read(predictions), design, min_accuracy, lengths_of)
    schemas.PREDICTIONS.write(pool.rows, output, **pool.notes)
    write_json(counts, class_counts(pool))
