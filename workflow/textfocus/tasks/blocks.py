"""The tables that a task's stages hand on, and the columns that they have for every kind."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from textfocus.models.example import Example

INTEGERS = pl.List(pl.Int32)
ROW: dict[str, Any] = {"row": pl.Int64, "text": pl.String, "label": pl.String}
TOKENS: dict[str, Any] = {"token_ids": INTEGERS, "starts": INTEGERS, "ends": INTEGERS}
PAIR: dict[str, Any] = {"token_types": INTEGERS, "pair_start": pl.Int32}
PREDICTED: dict[str, Any] = {**ROW, "label_index": pl.Int32, "predicted": pl.Int32, **TOKENS}
MOSAIC: dict[str, Any] = {
    "mosaic": pl.Int32,
    "targets": INTEGERS,  # the outputs to explain
    "text": pl.String,
    "rows": pl.List(pl.Int64),  # each text's id, by which intervals allow for shared texts
    "classes": INTEGERS,  # each text's class
    "segments": INTEGERS,  # each token's text, or -1 for a token that is held
    **TOKENS,
}

IS_CORRECT = pl.col("predicted") == pl.col("label_index")
SPARSE_SHARE = 0.2  # of the values, for the second score


class Block(NamedTuple):
    """Rows or mosaics, with the notes that their file holds."""

    rows: pl.DataFrame
    notes: dict[str, Any]


def class_counts(pool: Block) -> dict[str, Any]:
    """For each class, the rows that this pool `kept`, and those still `unread` in later blocks."""
    return {
        "kept": count_by_class(pool.rows, pool.notes["classes"]),
        "unread": pool.notes["unread"],
        **({"paired": True} if "contrast" in pool.notes else {}),
    }


def count_by_class(rows: pl.DataFrame, classes: Sequence[str]) -> list[int]:
    counts = dict(rows.group_by("label_index").len().iter_rows())
    return [counts.get(index, 0) for index in range(len(classes))]


def example_of(mosaic: Mapping[str, Any]) -> Example:
    """A mosaic may have `groups`: each token's sentence, where methods remove whole ones."""
    types, groups = mosaic.get("token_types"), mosaic.get("groups")
    return Example(
        token_ids=np.array(mosaic["token_ids"]),
        text=mosaic["text"],
        offsets=np.column_stack([mosaic["starts"], mosaic["ends"]]),
        segments=np.array(mosaic["segments"]),
        targets=tuple(mosaic["targets"]),
        token_types=None if types is None else np.array(types),
        pair_start=mosaic.get("pair_start"),
        groups=None if groups is None else np.array(groups),
    )


def by_group(
    values: np.ndarray, segments: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's summed value, and its segment. The arguments have an entry for each token."""
    is_text = groups >= 0
    owners = np.zeros(groups.max() + 1, int)
    owners[groups[is_text]] = segments[is_text]
    return np.bincount(groups[is_text], values[is_text]), owners
