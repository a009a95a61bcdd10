"""From labelled rows to the pool that mosaics draw on: classify, check and filter."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.data.labels import listed, map_labels
from textfocus.models.vocabulary import Frame
from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier

IS_CORRECT = pl.col("predicted") == pl.col("label_index")

_ROWS_AT_ONCE = 200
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
    classifier: "Classifier",
    rows: pl.DataFrame,
    labels: Mapping[str, str],
    index: int,
    label_names: Mapping[str, str] | None = None,
) -> Block:
    """Classify block `index` of all `rows`. `labels` and `label_names` are for `with_classes`."""
    if classifier.head != "softmax":
        raise TextFocusError(
            f"this model has a {classifier.head} head, but a mosaic needs one class for each "
            "text. Rank methods on a single-label classifier. `explain` takes this one."
        )
    classes = classifier.classes
    rows, started = with_classes(rows, classes, labels, label_names), time.perf_counter()
    classified = classify(classifier, rows.filter(block=index))
    notes = {
        "seconds": time.perf_counter() - started,
        "classes": classes,
        "labels": _class_by_label(rows, classes),
        "unread": count_by_class(rows.filter(pl.col("block") > index), classes),
        "frame": classifier.tokens.frame.model_dump(),
    }
    return Block(classified, notes)


def filter_block(
    block: Block, layout: Layout, min_accuracy: float | None, lengths_of: pl.DataFrame | None = None
) -> Block:
    """The block's pool: the rows that mosaics of this layout can hold, with a tally in the notes.

    With `lengths_of`, only rows are kept whose lengths imitate those of that other pool.
    """
    rows, notes = block
    check_accuracy(rows, notes["classes"], min_accuracy)
    frame, classified = Frame(**notes["frame"]), rows.drop_nulls("predicted")
    max_tokens = frame.max_text_tokens(layout.size, layout.separator)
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
    return Block(pool, notes | {"tally": tally})


def class_counts(pool: Block) -> dict[str, list[int]]:
    """For each class, the rows that this pool `kept`, and those still `unread` in later blocks."""
    return {
        "kept": count_by_class(pool.rows, pool.notes["classes"]),
        "unread": pool.notes["unread"],
    }


def _class_by_label(rows: pl.DataFrame, classes: Sequence[str]) -> dict[str, str]:
    pairs = rows.select("label", "label_index").unique().sort("label")
    return {label: classes[index] for label, index in pairs.iter_rows()}


def with_classes(
    rows: pl.DataFrame,
    classes: Sequence[str],
    labels: Mapping[str, str] | None,
    label_names: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """The rows with `label_index`, from the user's `labels` and the file's names for its labels."""
    mapping = map_labels(sorted(rows["label"].unique()), classes, labels, label_names)
    return rows.with_columns(label_index=pl.col("label").replace_strict(mapping))


def count_by_class(rows: pl.DataFrame, classes: Sequence[str]) -> list[int]:
    counts = dict(rows.group_by("label_index").len().iter_rows())
    return [counts.get(index, 0) for index in range(len(classes))]


def classify(classifier: "Classifier", rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their tokens and `predicted` class, which is null if no mosaic can hold one."""
    frame = classifier.tokens.frame
    encoded = classifier.tokens.encode(rows["text"].to_list())
    lengths = [len(text.token_ids) for text in encoded]
    max_tokens = frame.max_text_tokens(2)
    fitting = [index for index, length in enumerate(lengths) if 0 < length <= max_tokens]
    fitting.sort(key=lengths.__getitem__)
    batches = [fitting[i : i + _ROWS_AT_ONCE] for i in range(0, len(fitting), _ROWS_AT_ONCE)]
    predicted: dict[int, int] = {}
    for batch in with_progress(batches, len(batches), "classifying, batches"):
        logits = classifier.outputs([frame.wrap(encoded[index].token_ids) for index in batch])
        predicted.update(zip(batch, logits.argmax(-1).tolist(), strict=True))
    integers = pl.List(pl.Int32)
    return rows.with_columns(
        predicted=pl.Series([predicted.get(i) for i in range(rows.height)], dtype=pl.Int32),
        token_ids=pl.Series([text.token_ids.tolist() for text in encoded], dtype=integers),
        starts=pl.Series([text.offsets[:, 0].tolist() for text in encoded], dtype=integers),
        ends=pl.Series([text.offsets[:, 1].tolist() for text in encoded], dtype=integers),
    )


def check_accuracy(rows: pl.DataFrame, classes: Sequence[str], least: float | None) -> None:
    """Refuse an accuracy below `least`, or by default near chance. Each class counts equally."""
    recalls = rows.drop_nulls("predicted").group_by("label_index").agg(recall=IS_CORRECT.mean())
    if recalls.height < 2:
        return  # building mosaics will say what is missing
    accuracy, chance = recalls["recall"].sum() / recalls.height, 1 / recalls.height
    if accuracy < (chance + _NEAR_CHANCE * (1 - chance) if least is None else least):
        pairs = _class_by_label(rows, classes).items()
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
