"""Build one shard of mosaics from a design's pool."""

from collections import Counter
from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.models.vocabulary import Frame
from textfocus.ranking import mosaics, schemas
from textfocus.ranking.layout import Layout
from textfocus.ranking.sampling import usable_classes


def build_mosaics(
    pools: list[Path], design: Layout, seed: int, start: int, stop: int, output: Path
) -> None:
    pool, notes = schemas.PREDICTIONS.read_all(pools), schemas.PREDICTIONS.notes(pools[0])
    classes, frame = notes["classes"], Frame(**notes["frame"])
    tally: Counter[str] = Counter()
    for path in pools:
        tally.update(schemas.PREDICTIONS.notes(path)["tally"])
    try:
        table = mosaics.build_mosaics(pool, classes, frame, range(start, stop), design, seed)
    except TextFocusError as error:
        raise TextFocusError(
            f"{error} Of {tally['read']:,} rows read, {tally['too_long']:,} are too long, and "
            f"{tally['classified'] - tally['correct']:,} have a wrong prediction."
        ) from None
    usable = usable_classes(Counter(pool["label_index"]), design.drawn_size)
    schemas.MOSAICS.write(
        table,
        output,
        classes=classes,
        classes_left_out=[name for index, name in enumerate(classes) if index not in usable],
        labels=notes["labels"],
        substitutes=frame.substitutes,
        tally=tally,
    )
