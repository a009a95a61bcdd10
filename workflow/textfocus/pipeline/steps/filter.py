"""Filter a block of classified rows into a design's pool."""

from pathlib import Path

from textfocus.core.files import write_json
from textfocus.models.vocabulary import Frame
from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout
from textfocus.ranking.pools import (
    IS_CORRECT,
    check_accuracy,
    count_by_class,
    match_lengths,
    select_pool,
)


def filter_rows(
    predictions: Path,
    reference: list[Path],
    design: Layout,
    min_accuracy: float | None,
    output: Path,
    counts: Path,
) -> None:
    rows, notes = schemas.PREDICTIONS.read(predictions), schemas.PREDICTIONS.notes(predictions)
    frame, classified = Frame(**notes["frame"]), rows.drop_nulls("predicted")
    check_accuracy(rows, notes["classes"], min_accuracy)
    room = frame.room(design.size, design.separator)
    pool = select_pool(rows, design.pool, room)
    if reference:
        pool = match_lengths(pool, schemas.PREDICTIONS.read_all(reference))
    tokens = classified["token_ids"].list
    unknown = None if "unk" in frame.substitutes else frame.special_ids.get("unk")
    tally = {
        "read": rows.height,
        "classified": classified.height,
        "correct": classified.filter(IS_CORRECT).height,
        "too_long": (rows["token_ids"].list.len() > room).sum(),
        "in_pool": pool.height,
        "tokens": tokens.len().sum(),
        "unknown_tokens": 0 if unknown is None else tokens.count_matches(unknown).sum(),
        "seconds": notes["seconds"],
    }
    schemas.PREDICTIONS.write(pool, output, **notes, tally=tally)
    write_json(counts, {"kept": count_by_class(pool, notes["classes"]), "unread": notes["unread"]})
