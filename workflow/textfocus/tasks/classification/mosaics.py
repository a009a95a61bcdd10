"""Mosaics: texts of a target class and of others, joined into one token sequence."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.models.example import Frame
from textfocus.tasks.blocks import MOSAIC, PAIR, Block, count_by_class
from textfocus.tasks.classification.pools import SAMPLE_ROWS, SINGLE_INPUTS, max_tokens_of
from textfocus.tasks.draws import Draw, draw_mosaics, usable_classes
from textfocus.tasks.layout import Layout

_SIZE = "--mosaic-size (`design.size`, or `size`)"


def mosaics_from_pools(pools: Sequence[Block], indices: range, layout: Layout, seed: int) -> Block:
    """The mosaics with these indices, and notes on the classes and rows behind them.

    `pools` are the filtered blocks, in order.
    """
    pool, notes = pl.concat(block.rows for block in pools), pools[0].notes
    classes, frame = notes["classes"], Frame(**notes["frame"])
    tally: Counter[str] = Counter()
    for block in pools:
        tally.update(block.notes["tally"])
    sizes, paired = count_by_class(pool, classes), "contrast" in notes
    usable = usable_classes(dict(enumerate(sizes)), layout.drawn_size, paired)
    if len(usable) < min(2, layout.size):
        raise _too_few_rows(sizes, notes, tally, layout)
    told = list(_design_notes(notes, tally, layout, "pair_start" in pool))
    if layout.size == 1 and pool.height < indices.stop:
        told.append(f"Only {pool.height:,} rows are usable. Any further input repeats one of them.")
    if paired or "unlabelled" in notes:
        del tally["correct"]  # it is no accuracy
    named = classes[: len(classes) // 2] if paired else classes
    facts = {
        "classes": classes,
        "classes_left_out": [name for index, name in enumerate(named) if index not in usable],
        "labels": notes["labels"],
        "substitutes": frame.substitutes,
        "tally": tally,
        **({"design_notes": told} if told else {}),
    }
    return Block(build_mosaics(pool, classes, frame, indices, layout, seed, paired), facts)


def _too_few_rows(
    sizes: list[int], notes: Mapping[str, Any], tally: Counter[str], layout: Layout
) -> TextFocusError:
    counts = ", ".join(f"{name}: {n}" for name, n in zip(notes["classes"], sizes, strict=True))
    has_one_label = len(notes["labels"]) == 1 and layout.size > 1
    remedy = "Add rows" + (" of a second class" if has_one_label else "")
    if layout.size > 2 and not has_one_label:
        remedy += f", or lower {'`studies.stability.sizes`' if layout.repeats else _SIZE}"
    if "unlabelled" in notes and any(notes["unread"]):
        remedy = f"Add labels: without them, a class must be among {SAMPLE_ROWS} rows' predictions"
    wanted, unwanted = (
        ("confident", "an unsure") if "unlabelled" in notes else (layout.pool, "a wrong")
    )
    need = (
        f"mosaics of {layout.size} texts need two classes with at least "
        f"{layout.drawn_size // 2} usable rows each"
    )
    for_long = tally["too_long"] and layout.size > 1 and not layout.repeats
    return TextFocusError(
        f"{need if layout.size > 1 else 'a ranking needs usable rows'}, but the counts are "
        f"{counts}. A usable row has a {wanted} prediction and at most "
        f"{max_tokens_of(Frame(**notes['frame']), layout)} tokens. Of {tally['read']:,} rows read, "
        f"{tally['too_long']:,} are too long, and {tally['classified'] - tally['correct']:,} "
        f"have {unwanted} prediction. {remedy}." + (f" {SINGLE_INPUTS}" if for_long else "")
    )


def _design_notes(
    notes: Mapping[str, Any], tally: Counter[str], layout: Layout, are_pairs: bool
) -> Iterator[str]:
    """What a reader must be told, where these are not a classifier's mosaics of labelled texts."""
    if layout.size == 1:
        cause = "Pairs cannot be joined into mosaics" if are_pairs else "The mosaic size is 1"
        yield f"{cause}, so methods are judged on single inputs, by the word test alone."
    elif "contrast" in notes:
        yield notes["contrast"]
    if tally["windowed"]:
        yield (
            f"{tally['windowed']:,} of the {tally['read']:,} rows read are longer than the model's "
            "limit. Each is judged on one of its windows, drawn by lot."
        )
    if "unlabelled" in notes:
        yield (
            "No labels were used, so the model's own predictions stand in for them: in each class, "
            "the more confident half."
        )
    elif "contrast" in notes:
        yield (
            f"The model agrees with the labels on {tally['correct']:,} of the "
            f"{tally['classified']:,} rows that were classified, and only the "
            f"{'others' if layout.pool == 'wrong' else 'rows where it agrees'} are used."
        )


def build_mosaics(
    pool: pl.DataFrame,
    classes: Sequence[str],
    frame: Frame,
    indices: range,
    layout: Layout,
    seed: int,
    paired: bool = False,
) -> pl.DataFrame:
    """The mosaics with these indices, from a pool in hash order that has enough usable classes."""
    by_class = {label: pool.filter(label_index=label) for label in range(len(classes))}
    sizes = {label: rows.height for label, rows in by_class.items()}
    usable = usable_classes(sizes, layout.drawn_size)
    drawn = draw_mosaics(sizes, layout.drawn_size, seed, paired)
    draws = list(islice(drawn, layout.draws(indices.stop)))
    # Where half of the texts are of each class, both can be targets.
    for_both = layout.both_classes and len(usable) == 2
    for_both &= not (layout.repeats or paired or layout.size == 1)
    mosaics = []
    for index in indices:
        draw = draws[layout.draws(index + 1) - 1]
        members, separator = _arranged(draw, layout, index)
        rows = [by_class[label].row(place, named=True) for label, place in members]
        targets = [rows[0]["predicted"] if layout.size == 1 and not paired else draw.target]
        if for_both:
            targets += [label for label in usable if label != draw.target]
        columns = _single_input(*rows) if layout.size == 1 else join_rows(rows, frame, separator)
        mosaics.append({**columns, "mosaic": index, "targets": targets})
    of_pairs = PAIR if "pair_start" in pool else {}
    return pl.DataFrame(mosaics, schema={**MOSAIC, **of_pairs})


def _single_input(row: Mapping[str, Any]) -> dict[str, Any]:
    """It is laid out already. Both texts of a pair have the row's class."""
    classes = [row["label_index"]] * (max(row["segments"]) + 1)
    return {**row, "rows": [row["row"]], "classes": classes}


def single_texts(rows: pl.DataFrame, frame: Frame) -> pl.DataFrame:
    """Each classified row as a mosaic of its own, whose target is its predicted class."""
    mosaics = [
        {"mosaic": index, "targets": [row["predicted"]], **join_rows([row], frame, "sep")}
        for index, row in enumerate(rows.iter_rows(named=True))
    ]
    return pl.DataFrame(mosaics, schema=MOSAIC)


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
