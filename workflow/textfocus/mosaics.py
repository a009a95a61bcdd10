"""Mosaics: texts of a target class and of others, joined into one token sequence."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from textfocus import schemas
from textfocus.errors import TextFocusError
from textfocus.model.vocabulary import Frame
from textfocus.sampling import draw_mosaics, usable_classes


def build_mosaics(
    pool: pl.DataFrame,
    classes: Sequence[str],
    frame: Frame,
    indices: range,
    *,
    size: int,
    seed: int,
    separator: str = "sep",
) -> pl.DataFrame:
    """The mosaics with these indices, from a pool of rows in hash order."""
    by_class = {label: pool.filter(label_index=label) for label in range(len(classes))}
    sizes = {label: rows.height for label, rows in by_class.items()}
    usable = usable_classes(sizes, size)
    if len(usable) < 2:
        counts = ", ".join(f"{classes[label]}: {count}" for label, count in sizes.items())
        raise TextFocusError(
            f"mosaics of {size} texts need two classes with at least {size // 2} usable rows "
            f"each, but the counts are {counts}. A usable row is in the design's pool and has at "
            f"most {frame.room(size, separator)} tokens. Lower `design.size`, or add rows."
        )
    draws = islice(draw_mosaics(sizes, size, seed), indices.start, indices.stop)
    mosaics = []
    for index, draw in zip(indices, draws, strict=True):
        rows = [by_class[label].row(place, named=True) for label, place in draw.members]
        # With two classes, half of the texts are of each, so both are targets.
        others = [label for label in usable if label != draw.target] if len(usable) == 2 else []
        joined = join_rows(rows, frame, separator)
        mosaics.append({"mosaic": index, "targets": [draw.target, *others], **joined})
    return pl.DataFrame(mosaics, schema=schemas.MOSAICS.columns)


def join_rows(rows: Sequence[Mapping[str, Any]], frame: Frame, separator: str) -> dict[str, Any]:
    """Join token ids, never strings, so that each text keeps the tokens that it has alone."""
    tokens = [(token_id, -1, 0, 0) for token_id in frame.prefix]
    shift = 0
    for segment, row in enumerate(rows):
        for token_id, start, end in zip(row["token_ids"], row["starts"], row["ends"], strict=True):
            tokens.append((token_id, segment, start + shift, end + shift))
        shift += len(row["text"])
        following = frame.suffix if segment == len(rows) - 1 else frame.separator(separator)
        tokens += [(token_id, -1, shift, shift) for token_id in following]
        shift += 1
    columns = map(list, zip(*tokens, strict=True))
    return {
        "text": "\n".join(row["text"] for row in rows),
        "rows": [row["row"] for row in rows],
        "classes": [row["label_index"] for row in rows],
        **dict(zip(("token_ids", "segments", "starts", "ends"), columns, strict=True)),
    }
