"""The audit's stored tables. docs/results.md describes their columns."""

import polars as pl

from textfocus.core.store import Schema

_PAIR = {"pair": pl.String}

ROWS = Schema(
    "audit rows",
    {"line": pl.Int64, "text": pl.String, "label": pl.String, "error": pl.String},
    _PAIR,
)
EXPLANATIONS = Schema(
    "audit explanations",
    {
        "line": pl.Int64,
        "text": pl.String,
        "label": pl.String,
        "predicted": pl.String,
        "class": pl.String,
        "rather_than": pl.String,
        "probability": pl.Float64,
        "output": pl.Float64,
        "baseline_output": pl.Float64,
        "windows": pl.Int32,
        "words": pl.List(pl.String),
        "fields": pl.List(pl.Int8),
        "starts": pl.List(pl.Int32),
        "ends": pl.List(pl.Int32),
        "values": pl.List(pl.Float32),
        "mistake_values": pl.List(pl.Float32),
        "notes": pl.List(pl.String),
        "error": pl.String,
    },
    _PAIR,
)
EFFECTS = Schema(
    "audit effects",
    {
        "word": pl.String,
        "class": pl.String,
        "is_phrase": pl.Boolean,
        "measured_texts": pl.Int64,
        "effect": pl.Float64,
        "effect_low": pl.Float64,
        "effect_high": pl.Float64,
        "interaction": pl.Float64,
        "q_value": pl.Float64,
        "confirmed": pl.Boolean,
    },
)
MISTAKES = Schema(
    "audit mistakes",
    {
        "predicted": pl.String,
        "rather_than": pl.String,
        "mistakes": pl.Int64,
        "word": pl.String,
        "texts": pl.Int64,
        "attribution": pl.Float64,
        "measured_texts": pl.Int64,
        "corrected": pl.Int64,
        "corrected_by_random": pl.Int64,
        "example_lines": pl.List(pl.Int64),
    },
)
