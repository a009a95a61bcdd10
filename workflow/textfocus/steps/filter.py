"""Filter a block of classified rows into a design's pool."""

from collections import Counter
from pathlib import Path

import polars as pl

from textfocus import schemas
from textfocus.config import Design
from textfocus.errors import TextFocusError
from textfocus.files import write_json
from textfocus.model.vocabulary import Frame


def filter_rows(predictions: Path, design: Design, output: Path, counts: Path) -> None:
    rows, notes = schemas.PREDICTIONS.read(predictions), schemas.PREDICTIONS.notes(predictions)
    frame = Frame(**notes["frame"])
    if design.separator != "sep" and design.separator not in frame.special_ids:
        raise TextFocusError(
            f"the tokenizer has no {design.separator.upper()} token. Change `design.separator`."
        )
    classified = rows.drop_nulls("predicted")
    is_correct = pl.col("predicted") == pl.col("label_index")
    pool = classified.filter(is_correct if design.pool == "correct" else ~is_correct)
    fitting = pool.filter(
        pl.col("token_ids").list.len() <= frame.room(design.size, design.separator)
    )
    tally = {
        "read": rows.height,
        "classified": classified.height,
        "correct": classified.filter(is_correct).height,
        "in_pool": fitting.height,
    }
    schemas.PREDICTIONS.write(fitting, output, **notes, tally=tally)
    kept = Counter(fitting["label_index"])
    classes = range(len(notes["classes"]))
    write_json(counts, {"kept": [kept[index] for index in classes], "unread": notes["unread"]})
