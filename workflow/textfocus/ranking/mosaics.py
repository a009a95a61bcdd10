"""Mosaics: texts of a target class and of others, joined into one token sequence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.models.vocabulary import Frame
from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout
from textfocus.ranking.pools import Block, count_by_class
from textfocus.ranking.sampling import Draw, draw_mosaics, usable_classes


def mosaics_from_pools(
    pools: Sequence[Block],
    indices: range,
    layout: Layout,
    seed: int,
    size_setting: str = "--mosaic-size (config key design.size)",
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The mosaics with these indices, and notes on the classes and rows behind them.

    `pools` are the filtered blocks, in order. `size_setting` is what the caller calls the size.
    """
    pool, notes = pl.concat(block.rows for block in pools), pools[0].notes
    classes, frame = notes["classes"], Frame(**notes["frame"])
    tally: Counter[str] = Counter()
    for block in pools:
        tally.update(block.notes["tally"])
    sizes = count_by_class(pool, classes)
    usable = usable_classes(dict(enumerate(sizes)), layout.drawn_size)
    if len(usable) < 2:
        counts = ", ".join(f"{name}: {size}" for name, size in zip(classes, sizes, strict=True))
        max_tokens = frame.max_text_tokens(layout.size, layout.separator)
        remedy = "Add rows" + (" of a second class" if len(notes["labels"]) < 2 else "")
        if layout.size > 2 and len(notes["labels"]) > 1:
            remedy += (
                f", or lower {'`studies.stability.sizes`' if layout.repeats else size_setting}"
            )
        raise TextFocusError(
            f"mosaics of {layout.size} texts need two classes with at least "
            f"{layout.drawn_size // 2} usable rows each, but the counts are {counts}. A usable row "
            f"has a {layout.pool} prediction and at most "
            f"{max_tokens} tokens. Of {tally['read']:,} rows read, "
            f"{tally['too_long']:,} are too long, and {tally['classified'] - tally['correct']:,} "
            f"have a wrong prediction. {remedy}."
        )
    return build_mosaics(pool, classes, frame, indices, layout, seed), {
        "classes": classes,
        "classes_left_out": [name for index, name in enumerate(classes) if index not in usable],
        "labels": notes["labels"],
        "substitutes": frame.substitutes,
        "tally": tally,
    }


def build_mosaics(
    pool: pl.DataFrame,
    classes: Sequence[str],
    frame: Frame,
    indices: range,
    layout: Layout,
    seed: int,
) -> pl.DataFrame:
    """The mosaics with these indices, from a pool in hash order that has two usable classes."""
    by_class = {label: pool.filter(label_index=label) for label in range(len(classes))}
    sizes = {label: rows.height for label, rows in by_class.items()}
    usable = usable_classes(sizes, layout.drawn_size)
    draws = list(islice(draw_mosaics(sizes, layout.drawn_size, seed), layout.draws(indices.stop)))
    mosaics = []
    for index in indices:
        draw = draws[layout.draws(index + 1) - 1]
        members, separator = _arranged(draw, layout, index)
        rows = [by_class[label].row(place, named=True) for label, place in members]
        targets = [draw.target]
        if len(usable) == 2 and not layout.repeats:
            # Half of the texts are of each class, so both are targets.
            targets += [label for label in usable if label != draw.target]
        mosaics.append({"mosaic": index, "targets": targets, **join_rows(rows, frame, separator)})
    return pl.DataFrame(mosaics, schema=schemas.MOSAICS.columns)


def single_texts(rows: pl.DataFrame, frame: Frame) -> pl.DataFrame:
    """Each classified row as a mosaic of its own, whose target is its predicted class."""
    mosaics = [
        {"mosaic": index, "targets": [row["predicted"]], **join_rows([row], frame, "sep")}
        for index, row in enumerate(rows.iter_rows(named=True))
    ]
    return pl.DataFrame(mosaics, schema=schemas.MOSAICS.columns)


def _arranged(draw: Draw, layout: Layout, index: int) -> tuple[list[tuple[int, int]], str]:
    if layout.repeats:
        copies, separator = layout.repeats[index % len(layout.repeats)]
        return [member for member in draw.members if member[0] == draw.target] * copies, separator
    return draw.members[:: -1 if layout.reverse else 1], layout.separator


def join_rows(rows: Sequence[Mapping[str, Any]], frame: Frame, separator: str) -> dict[str, Any]:
    """A mosaic's columns from its rows. Ids are joined, not strings, so that no token changes."""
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
