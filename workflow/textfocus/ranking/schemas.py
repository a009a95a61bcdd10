"""The Parquet files through which stages talk. docs/results.md describes their columns."""

import polars as pl

from textfocus.core.store import Schema
from textfocus.tasks.blocks import INTEGERS, MOSAIC, PAIR, PREDICTED, ROW, TOKENS

_KEY = {"mosaic": pl.Int32, "target": pl.Int32}
_COST = {
    "model_calls": pl.Int64,
    "seconds": pl.Float64,
    "completeness_error": pl.Float64,
    "converged": pl.Boolean,
}

# These are open, since each kind of task adds columns of its own.
ROWS = Schema("rows", {**ROW, "block": pl.Int32}, is_open=True)
PREDICTIONS = Schema("predictions", PREDICTED, is_open=True)
MOSAICS = Schema("mosaics", MOSAIC, PAIR, is_open=True)
EXPORT = Schema(
    "exported mosaics", {**_KEY, "text": pl.String, "segments": INTEGERS, **TOKENS}, is_open=True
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
        "segments": INTEGERS,
        "kept": pl.List(pl.Boolean),  # ways × masks × tokens, flattened
        "masking": pl.List(pl.Float32),  # the target's output for each mask
        "deleting": pl.List(pl.Float32),
    },
    {"groups": INTEGERS},
)
MEASURES = Schema(
    "measures",
    {"text": pl.Int32, "explainer": pl.String, "measure": pl.String, "value": pl.Float64},
)
