"""Build one shard of mosaics from a design's pool."""

from collections import Counter
from pathlib import Path

from textfocus import mosaics, schemas
from textfocus.config import Design
from textfocus.model.vocabulary import Frame
from textfocus.sampling import usable_classes


def build_mosaics(
    pools: list[Path], design: Design, seed: int, start: int, stop: int, output: Path
) -> None:
    pool, notes = schemas.PREDICTIONS.read_all(pools), schemas.PREDICTIONS.notes(pools[0])
    classes, frame = notes["classes"], Frame(**notes["frame"])
    table = mosaics.build_mosaics(
        pool,
        classes,
        frame,
        range(start, stop),
        size=design.size,
        seed=seed,
        separator=design.separator,
    )
    tally: Counter[str] = Counter()
    for path in pools:
        tally.update(schemas.PREDICTIONS.notes(path)["tally"])
    usable = usable_classes(Counter(pool["label_index"]), design.size)
    schemas.MOSAICS.write(
        table,
        output,
        classes=classes,
        classes_left_out=[name for index, name in enumerate(classes) if index not in usable],
        labels=notes["labels"],
        substitutes=frame.substitutes,
        tally=tally,
    )
