"""The Parquet files through which stages talk. docs/results.md describes their columns."""

from typing import Any

import polars as pl

from textfocus.core.store import Schema

_INTEGERS = pl.List(pl.Int32)
_ROW = {"row": pl.Int64, "text": pl.String, "label": pl.String}
_TOKENS = {"token_ids": _INTEGERS, "starts": _INTEGERS, "ends": _INTEGERS}
PAIR: dict[str, Any] = {"token_types": _INTEGERS, "pair_start": pl.Int32}
_KEY = {"mosaic": pl.Int32, "target": pl.Int32}
_COST = {
    "model_calls": pl.Int64,
    "seconds": pl.Float64,
    "completeness_error": pl.Float64,
    "converged": pl.Boolean,
}

# Of a mosaic of passages. `groups` has each token's sentence, and `answer_parts` the answer's.
_ASKED = {
    "groups": _INTEGERS,
    "question": pl.String,
    "answer": pl.String,
    "answer_ids": _INTEGERS,
    "answer_parts": _INTEGERS,
}
ANSWERED = {"rows": pl.List(pl.Int64), "classes": _INTEGERS, **_ASKED}

ROWS = Schema(
    "rows",
    {**_ROW, "block": pl.Int32},
    {"pair": pl.String, "question": pl.String, "answers": pl.List(pl.String), "article": pl.String},
)
PREDICTIONS = Schema(
    "predictions",
    {**_ROW, "label_index": pl.Int32, "predicted": pl.Int32, **_TOKENS},
    {"segments": _INTEGERS, "windows": pl.Int32, **PAIR, **ANSWERED},
)
MOSAICS = Schema(
    "mosaics",
    {
        "mosaic": pl.Int32,
        "targets": _INTEGERS,
        "text": pl.String,
        "rows": pl.List(pl.Int64),
        "classes": _INTEGERS,
        "segments": _INTEGERS,
        **_TOKENS,
    },
    PAIR | _ASKED,
)
EXPORT = Schema(
    "exported mosaics", {**_KEY, "text": pl.String, "segments": _INTEGERS, **_TOKENS}, PAIR | _ASKED
)
ATTRIBUTIONS = Schema("attributions", {**_KEY, "values": pl.List(pl.Float32), **_COST})
SCORES = Schema(
    "scores",
    {
        **_KEY,
        "textfocus": pl.Float64,
        "sparse_textfocus": pl.Float64,
        "rows": pl.List(pl.Int64),
        "tokens": pl.Int32,
        **_COST,
    },
)
REMOVALS = Schema(
    "removals",
    {
        **_KEY,
        "segments": _INTEGERS,
        "kept": pl.List(pl.Boolean),  # ways × masks × tokens, flattened
        "masking": pl.List(pl.Float32),  # the target's output for each mask
        "deleting": pl.List(pl.Float32),
    },
    {"groups": _INTEGERS},
)
MEASURES = Schema(
    "measures",
    {"text": pl.Int32, "explainer": pl.String, "measure": pl.String, "value": pl.Float64},
)
