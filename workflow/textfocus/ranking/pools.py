"""From rows to the pool that mosaics draw on: classify, check and filter."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import listed
from textfocus.data.rows import with_blocks
from textfocus.models.base import Model
from textfocus.models.vocabulary import Frame
from textfocus.ranking import schemas
from textfocus.ranking.contrasts import Classes, contrast_of
from textfocus.ranking.layout import Layout
from textfocus.ranking.predictions import with_outputs

IS_CORRECT = pl.col("predicted") == pl.col("label_index")
SINGLE_INPUTS = "Judge them as single inputs: --mosaic-size 1 (`design.size: 1`, or size=1)."

# What counts as high, or as confident, is set on so many rows, whatever the size of a block.
SAMPLE_ROWS = 200
# A model is near chance if it closes less than this share of the gap between chance and 1.
_NEAR_CHANCE = 0.15
# Matching keeps one row in so many, which leaves it enough to choose from.
_ROWS_FOR_EACH_MATCH = 5


class Block(NamedTuple):
    """Classified rows, with the notes that their file holds."""

    rows: pl.DataFrame
    notes: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Block":
        rows, [notes] = schemas.PREDICTIONS.read_with_notes([path])
        return cls(rows, notes)


def classify_block(
    model: Model,
    rows: pl.DataFrame,
    labels: Mapping[str, str],
    index: int,
    block_rows: int,
    single: bool = False,
    label_names: Mapping[str, str] | None = None,
) -> Block:
    """Classify block `index` of all `rows`, for mosaics or as `single` inputs.

    `label_index` is a row's pool by its label, and `predicted` its pool by the model. Without
    labels, a confident prediction stands in for the label. `labels` is the user's reading of the
    data's labels, and `label_names` the file's own.
    """
    if model.head == "generative":
        raise TextFocusError(
            "this model writes text. Make it a classifier with a `template` and `label_words`, or "
            "rank on its answers with `textfocus run`, or a task that has `questions: true`."
        )
    if not model.classes:  # a function shows them with its first answer
        with_outputs(model, rows.head(1), single)
    contrast, has_labels = contrast_of(model, single), not rows["label"].has_nulls()
    if has_labels:
        rows = contrast.by_label(rows, labels, label_names)
    else:
        rows = rows.with_columns(label_index=pl.lit(None, pl.Int64))
    rows, started = with_blocks(rows, block_rows), time.perf_counter()
    later, pools = rows.filter(pl.col("block") > index), contrast.pools
    sample_rows = SAMPLE_ROWS if contrast.needs_sample or not has_labels else 0
    sample = rows.filter(with_blocks(rows, SAMPLE_ROWS)["block"] == 0).head(sample_rows)
    sample = with_outputs(model, sample, single)
    if outputs := sample["outputs"].drop_nulls().to_list():
        contrast.calibrate(np.array(outputs))
    elif sample_rows:
        raise TextFocusError(f"the first {sample.height} texts are too long. {SINGLE_INPUTS}")
    rest = rows.filter(block=index).join(sample, on="row", how="anti")
    classified = pl.concat([sample.filter(block=index), with_outputs(model, rest, single)])
    classified = _with_predictions(classified.sort("row", "text"), contrast)
    unread = count_by_class(later, pools)
    if not has_labels:
        least = _median_margins(_with_predictions(sample, contrast))
        limit = pl.col("predicted").replace_strict(least, default=None, return_dtype=pl.Float64)
        confident = pl.when(pl.col("margin") >= limit).then("predicted")
        classified = classified.with_columns(label_index=confident)
        unread = [later.height * (pool in least) for pool in range(len(pools))]
    notes = {
        "seconds": time.perf_counter() - started,
        "classes": pools,
        "labels": contrast.labels,
        "unread": unread,
        "frame": model.frame.model_dump(),
    }
    unusual = {"contrast": contrast.description, "unlabelled": not has_labels}
    return Block(classified, notes | {key: value for key, value in unusual.items() if value})


def _with_predictions(rows: pl.DataFrame, contrast: Classes) -> pl.DataFrame:
    found = [
        (None, None) if outputs is None else contrast.predict(row, np.array(outputs), pool)
        for row, outputs, pool in rows.select("row", "outputs", "label_index").iter_rows()
    ]
    kinds = {"predicted": pl.Int32, "margin": pl.Float64}
    return rows.hstack(pl.DataFrame(found, schema=kinds, orient="row"))


def _median_margins(sample: pl.DataFrame) -> dict[int, float]:
    """A pool that the sample lacks stays empty, or the search for its rows would read them all."""
    by_pool = sample.drop_nulls("predicted").group_by("predicted")
    return dict(by_pool.agg(pl.col("margin").median()).iter_rows())


def max_tokens_of(frame: Frame, layout: Layout) -> int:
    """For a row. A single input's tokens include the special ones."""
    if layout.size == 1:
        return frame.max_tokens
    return frame.max_text_tokens(layout.size, layout.separator)


def filter_block(
    block: Block, layout: Layout, min_accuracy: float | None, lengths_of: pl.DataFrame | None = None
) -> Block:
    """The block's pool: the rows that mosaics of this layout can hold, with a tally in the notes.

    With `lengths_of`, only rows are kept whose lengths imitate those of that other pool.
    """
    rows, notes = block
    if "unlabelled" not in notes:
        check_accuracy(block, min_accuracy)
    elif layout.pool == "wrong":
        raise TextFocusError("without labels, no prediction is wrong. Leave `design.pool` out.")
    frame, classified = Frame(**notes["frame"]), rows.drop_nulls("predicted")
    max_tokens = max_tokens_of(frame, layout)
    pool = select_pool(rows, layout.pool, max_tokens)
    if lengths_of is not None:
        pool = match_lengths(pool, lengths_of)
    tokens = classified["token_ids"].list
    unknown = None if "unk" in frame.substitutes else frame.special_ids.get("unk")
    tally = {
        "read": rows.height,
        "classified": classified.height,
        "correct": classified.filter(IS_CORRECT).height,
        "too_long": (rows["token_ids"].list.len() > max_tokens).sum(),
        "in_pool": pool.height,
        "tokens": tokens.len().sum(),
        "unknown_tokens": 0 if unknown is None else tokens.count_matches(unknown).sum(),
        "seconds": notes["seconds"],
    }
    if layout.size == 1:
        tally["windowed"] = (classified["windows"] > 1).sum()
    return Block(pool, notes | {"tally": tally})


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


def check_accuracy(block: Block, least: float | None) -> None:
    """Refuse an accuracy below `least`, or by default near chance. Each class counts equally."""
    rows, notes = block
    recalls = rows.drop_nulls("predicted").group_by("label_index").agg(recall=IS_CORRECT.mean())
    if recalls.height < 2:
        return  # building mosaics will say what is missing
    accuracy = recalls["recall"].sum() / recalls.height
    chance = 0.5 if "contrast" in notes else 1 / recalls.height
    if accuracy < (chance + _NEAR_CHANCE * (1 - chance) if least is None else least):
        pairs = notes["labels"].items()
        raise TextFocusError(
            f"the model's accuracy is {accuracy:.0%}, averaged over the classes, and chance is "
            f"{chance:.0%}. The labels may be swapped: they were read as "
            f"{listed(f'{label}={name}' for label, name in pairs)}. Correct them with "
            "--labels (config key labels), or go on with --min-accuracy 0 (min_accuracy)."
        )


def select_pool(rows: pl.DataFrame, pool: str, max_tokens: int) -> pl.DataFrame:
    wanted = IS_CORRECT if pool == "correct" else ~IS_CORRECT
    return rows.filter(wanted, pl.col("token_ids").list.len() <= max_tokens)


def match_lengths(pool: pl.DataFrame, reference: pl.DataFrame) -> pl.DataFrame:
    """For the reference's rows in turn, the unused row of that class that is nearest in length."""
    matched = [pool.clear()]
    for (label,), rows in pool.group_by("label_index", maintain_order=True):
        unused = dict(enumerate(rows["token_ids"].list.len()))
        wanted = reference.filter(label_index=label)["token_ids"].list.len()
        chosen = []
        for length in wanted[: -(-rows.height // _ROWS_FOR_EACH_MATCH)]:
            chosen.append(min((abs(has - length), index) for index, has in unused.items())[1])
            del unused[chosen[-1]]
        matched.append(rows[chosen] if chosen else rows.clear())
    return pl.concat(matched)
