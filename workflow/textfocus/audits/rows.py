"""Explain rows, each for the class that the model gives it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from textfocus.audits import schemas
from textfocus.audits.classes import Classes, Decision
from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.explanations import cautions
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.request import Request
from textfocus.explanations.run import explain_each
from textfocus.models.base import Model, Texts

# Enough to fill batches. After each such part, progress shows and a function forgets its answers.
_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE = 500, 100_000

Row = Mapping[str, Any]


def texts_of(row: Row) -> Texts:
    return tuple(row[name] for name in ("text", "pair") if name in row)


def rows_within(rows: pl.DataFrame, characters: float) -> int:
    """How many rows of the mean length have so many characters."""
    total = sum(sum(rows[name].str.len_chars()) for name in ("text", "pair") if name in rows)
    return max(1, int(characters * rows.height / max(1, total)))


def explain_rows(
    model: Model, rows: pl.DataFrame, classes: Classes, request: Request, title: str = "explaining"
) -> pl.DataFrame:
    """A record for each row and explained class, in order. A row with an `error` has one too."""
    model.classes = model.classes or classes.outputs  # a function shows them with its first answer
    if request.settings.output == "probability" and model.head in ("multi-label", "one-logit"):
        classes = Classes(**classes.model_dump() | {"cuts": [0.5] * len(classes.cuts)})
    results = (
        records
        for part in rows.iter_slices(min(_ROWS_AT_ONCE, rows_within(rows, _CHARACTERS_AT_ONCE)))
        for records in _explain(model.afresh(), part.to_dicts(), classes, request)
    )
    records = [one for records in with_progress(results, rows.height, title) for one in records]
    schema = {**schemas.EXPLANATIONS.columns, **({"pair": pl.String} if "pair" in rows else {})}
    return pl.DataFrame(records, schema=schema)


def _explain(
    model: Model, rows: list[dict[str, Any]], classes: Classes, request: Request
) -> Iterator[list[Row]]:
    usable = [row for row in rows if row["error"] is None]
    decisions: dict[int, list[Decision]] = {}

    def choose(number: int, outputs: np.ndarray) -> list[int]:
        row = usable[number]
        found = decisions[row["line"]] = classes.decide(outputs, row["label"])
        return list(dict.fromkeys(side.output for one in found for side in one if side))

    results = explain_each(model, list(map(texts_of, usable)), request, choose)
    for row in rows:
        if row["error"] is not None:
            yield [row]
            continue
        row = row | {"label": row["label"] and classes.spell_label(row["label"])}
        if isinstance(result := next(results), TextFocusError):
            yield [row | {"error": str(result)}]
            continue
        own = decisions[row["line"]]
        row["predicted"] = classes.spell([one.predicted for one in own])
        yield [row | _record(result, decision) for decision in own]


def _record(explanation: Explanation, decision: Decision) -> dict[str, Any]:
    side, true = decision
    if (name := explanation.classes[side.output]) != explanation.target:
        explanation = explanation.for_class(name)
    words, probability = explanation.levels[0], explanation.probability
    values = [side.sign * word.value for word in words]
    mistake_values = values if true else None
    if true and true.output != side.output:
        others = explanation.for_class(explanation.classes[true.output]).levels[0]
        mistake_values = [value - other.value for value, other in zip(values, others, strict=True)]
    windows_note = cautions.windows_note(explanation.windows)  # which has a column of its own
    return {
        "class": side.name,
        "rather_than": true and true.name,
        "probability": probability if probability is None or side.sign > 0 else 1 - probability,
        "output": explanation.output,
        "baseline_output": explanation.baseline_output,
        "windows": explanation.windows,
        "words": [word.text for word in words],
        "fields": [word.field for word in words],
        "starts": [word.start for word in words],
        "ends": [word.end for word in words],
        "values": values,
        "mistake_values": mistake_values,
        "notes": [note for note in explanation.notes if note != windows_note],
    }
