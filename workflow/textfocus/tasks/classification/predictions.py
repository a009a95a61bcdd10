"""Run a model on rows: each row's tokens, and the model's outputs for it."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.models.base import Model
from textfocus.models.example import Example
from textfocus.text.words import whole_words

_ROWS_AT_ONCE = 200
_INTEGERS = pl.List(pl.Int32)


def classify(model: Model, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their tokens and `predicted` class, which is null if no mosaic can hold one."""
    rows = with_outputs(model, rows, single=False)
    predicted = pl.col("outputs").list.arg_max().cast(pl.Int32)
    return rows.with_columns(predicted=predicted).drop("outputs")


def with_outputs(model: Model, rows: pl.DataFrame, single: bool) -> pl.DataFrame:
    """The rows with their tokens, and their `outputs` unless they cannot be used.

    A text for a mosaic has no special tokens. A `single` input is laid out as the model reads it,
    and if it is too long, one of its `windows` takes its place.
    """
    read = [_read(model, row, single) for row in rows.iter_rows(named=True)]
    examples = [example for example, _ in read]
    lengths = [example.is_text.sum() for example in examples]
    most = model.frame.max_text_tokens(1 if single else 2)
    fitting = [i for i, length in enumerate(lengths) if 0 < length <= most and read[i][1]]
    fitting.sort(key=lengths.__getitem__)
    batches = [fitting[i : i + _ROWS_AT_ONCE] for i in range(0, len(fitting), _ROWS_AT_ONCE)]
    outputs: dict[int, list[float]] = {}
    for batch in with_progress(batches, len(batches), "classifying, batches"):
        found = model.predict([examples[index] for index in batch])
        outputs.update(zip(batch, found.tolist(), strict=True))
    kinds: dict[str, Any] = dict.fromkeys(("token_ids", "starts", "ends"), _INTEGERS)
    if single:
        kinds |= {"text": pl.String, "segments": _INTEGERS, "windows": pl.Int32}
    if "pair" in rows:
        kinds |= {"token_types": _INTEGERS, "pair_start": pl.Int32}
    columns = [_columns(example, single) | {"windows": windows} for example, windows in read]
    return rows.with_columns(
        *(pl.Series(name, [row[name] for row in columns], kind) for name, kind in kinds.items()),
        outputs=pl.Series([outputs.get(i) for i in range(rows.height)], dtype=pl.List(pl.Float64)),
    )


def are_mostly_too_long(model: Model, rows: pl.DataFrame, size: int) -> bool:
    """Whether most of the first rows would not fit into a mosaic of this size."""
    texts, most = rows["text"].head(_ROWS_AT_ONCE), model.frame.max_text_tokens(size)
    lengths = [model.read((text,), whole_words).is_text.sum() for text in texts]
    return sum(length > most for length in lengths) > len(lengths) / 2


def _read(model: Model, row: Mapping[str, Any], single: bool) -> tuple[Example, int]:
    """The row's example, and its count of windows: 0 if the model cannot read it."""
    texts = tuple(row[name] for name in ("text", "pair") if name in row)
    if not single:
        return model.read(texts, whole_words), 1
    try:
        windows = model.fit(texts, windows=True, truncate=False)
    except TextFocusError:  # both texts of a pair are too long
        return model.read(texts, whole_words), 0
    # An explanation over windows is its windows' explanations, so one of them can stand for all.
    spans = windows[stable_hash(row["row"], "window") % len(windows)]
    parts = tuple(text[slice(*span)] for text, span in zip(texts, spans, strict=True))
    example = model.read(parts, whole_words)
    has_every_text = set(range(len(texts))) <= set(example.segments.tolist())
    return example, len(windows) * has_every_text


def _columns(example: Example, single: bool) -> dict[str, Any]:
    kept = slice(None) if single else example.is_text
    return {
        "text": example.text,
        "token_ids": example.token_ids[kept].tolist(),
        "starts": example.offsets[kept, 0].tolist(),
        "ends": example.offsets[kept, 1].tolist(),
        "segments": example.segments.tolist(),
        "token_types": None if example.token_types is None else example.token_types.tolist(),
        "pair_start": example.pair_start,
    }
