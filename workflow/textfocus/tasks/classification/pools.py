"""From rows to the pools that mosaics draw on: classify, check and filter.

Every row belongs to one pool, which is one of the model's `Classes.sides`. A single-label
classifier has a pool for each class. Any other model with C outputs has paired pools: pool t has
label t, or is high on output t, and pool C + t is its opposite.
"""

import time
from collections.abc import Mapping

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.data.labels import listed
from textfocus.data.rows import with_blocks
from textfocus.models.base import Model
from textfocus.models.example import Frame
from textfocus.tasks.blocks import IS_CORRECT, Block, count_by_class
from textfocus.tasks.classes import Classes, cut_for_share, cut_scores, read_labels
from textfocus.tasks.classification.predictions import with_outputs
from textfocus.tasks.layout import Layout

SINGLE_INPUTS = "Judge them as single inputs: --mosaic-size 1 (`design.size: 1`, or size=1)."

# What counts as high, or as confident, is set on so many rows, whatever the size of a block.
SAMPLE_ROWS = 200
# A model is near chance if it closes less than this share of the gap between chance and 1.
_NEAR_CHANCE = 0.15
# Matching keeps one row in so many, which leaves it enough to choose from.
_ROWS_FOR_EACH_MATCH = 5
_CONTRASTS = {
    "multi-label": "The model gives a text any number of labels, so each mosaic sets texts with "
    "one label against texts without it.",
    "scores": "The model gives a score, so each mosaic sets texts with a high score against texts "
    "with a low one.",
}


def classify_block(
    model: Model,
    rows: pl.DataFrame,
    index: int,
    label_names: Mapping[str, str],
    labels: Mapping[str, str],
    block_rows: int,
    single: bool,
) -> Block:
    """Classify block `index` of all `rows`, for mosaics or as `single` inputs.

    `label_index` is a row's pool by its label, and `predicted` its pool by the model. Without
    labels, a confident prediction stands in for the label. `labels` is the user's reading of the
    data's labels, and `label_names` the file's own.
    """
    if not model.classes:  # a function shows them with its first answer
        with_outputs(model, rows.head(1), single)
    has_labels = not rows["label"].has_nulls()
    classes = read_labels(model, rows["label"].drop_nulls(), labels, label_names)
    rows = with_blocks(_with_pools(rows, classes, single), block_rows)
    started = time.perf_counter()
    sample_rows = SAMPLE_ROWS if classes.kind == "scores" or not has_labels else 0
    sample = rows.filter(with_blocks(rows, SAMPLE_ROWS)["block"] == 0).head(sample_rows)
    sample = with_outputs(model, sample, single)
    if outputs := sample["outputs"].drop_nulls().to_list():
        classes = _with_both_sides(classes, model, np.array(outputs))
    elif sample_rows:
        raise TextFocusError(f"the first {sample.height} texts are too long. {SINGLE_INPUTS}")
    rest = rows.filter(block=index).join(sample, on="row", how="anti")
    classified = pl.concat([sample.filter(block=index), with_outputs(model, rest, single)])
    classified = _with_predictions(classified.sort("row", "text"), classes, single)
    later, pools = rows.filter(pl.col("block") > index), [side.name for side in classes.sides]
    unread = count_by_class(later, pools)
    if not has_labels:
        least = _median_margins(_with_predictions(sample, classes, single))
        limit = pl.col("predicted").replace_strict(least, default=None, return_dtype=pl.Float64)
        confident = pl.when(pl.col("margin") >= limit).then("predicted")
        classified = classified.with_columns(label_index=confident)
        unread = [later.height * (pool in least) for pool in range(len(pools))]
    notes = {
        "seconds": time.perf_counter() - started,
        "classes": pools,
        "labels": classes.reading,
        "unread": unread,
        "frame": model.frame.model_dump(),
    }
    unusual = {"contrast": _CONTRASTS.get(classes.kind), "unlabelled": not has_labels}
    return Block(
        classified.drop("block", "outputs", "margin", "pair", strict=False),
        notes | {key: value for key, value in unusual.items() if value},
    )


def _with_pools(rows: pl.DataFrame, classes: Classes, single: bool) -> pl.DataFrame:
    """The rows that have a pool, with its number as `label_index`."""
    if rows["label"].has_nulls():
        return rows.with_columns(label_index=pl.lit(None, pl.Int64))
    if classes.kind == "exclusive":
        return rows.with_columns(label_index=pl.col("label").replace_strict(classes.labels))
    if classes.label_cut is not None:
        # Only the outer half of each side, since a text near the cut speaks for neither.
        number = pl.col("label").cast(pl.Float64)
        high, low = number > classes.label_cut, number <= classes.label_cut
        is_clear = (number >= number.filter(high).median()) | (
            number <= number.filter(low).median()
        )
        rows = rows.filter(is_clear)
    held = {
        label: {output for output, side in classes.true(label).items() if side.sign > 0}
        for label in rows["label"].unique()
    }
    pools = [
        _drawn_pool(row, held[label], len(classes.outputs), single)
        for row, label in rows.select("row", "label").iter_rows()
    ]
    # The pool's name becomes the label, since blocks hold equally many rows of each label.
    names = [classes.sides[pool].name for pool in pools]
    return rows.with_columns(label_index=pl.Series(pools), label=pl.Series(names))


def _drawn_pool(row: int, held: set[int], outputs: int, single: bool) -> int:
    """A row could serve a pool for each output, so a lot decides. `held` has its high outputs."""
    lot, coin = divmod(stable_hash(row, "label"), 2)
    lacking = [outputs + output for output in range(outputs) if output not in held]
    pools = sorted(held) if held and (single or coin or not lacking) else lacking
    return pools[lot % len(pools)]


def _with_both_sides(classes: Classes, model: Model, sample: np.ndarray) -> Classes:
    """Mosaics need high and low texts, so a cut that has the whole sample on one side is moved.

    The sample holds equally many rows of each label, so their shares have no say here.
    """
    if classes.kind != "scores":
        return classes
    cuts = cut_scores(classes, model, sample, pl.Series(dtype=pl.String)).cuts
    return classes.with_cuts(
        [
            cut if scores.min() <= cut < scores.max() else cut_for_share(scores)
            for cut, scores in zip(cuts, sample.T, strict=True)
        ]
    )


def _with_predictions(rows: pl.DataFrame, classes: Classes, single: bool) -> pl.DataFrame:
    def predict(row: int, outputs: np.ndarray, pool: int | None) -> tuple[int, float]:
        """The pool that the model puts a row in, and by what margin. `pool` is its label's."""
        if classes.kind == "exclusive":
            second, first = np.sort(outputs)[-2:]
            return int(outputs.argmax()), first - second
        leads = outputs - classes.cuts
        if pool is None:
            pool = _drawn_pool(row, set(np.flatnonzero(leads > 0).tolist()), len(leads), single)
        output = pool % len(leads)
        return output + len(leads) * int(leads[output] <= 0), abs(leads[output])

    found = [
        (None, None) if outputs is None else predict(row, np.array(outputs), pool)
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
