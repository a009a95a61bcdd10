"""Explain rows, each for the class that the model gives it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from textfocus.audits import schemas
from textfocus.audits.journal import Journal, paced
from textfocus.audits.options import VERSIONS
from textfocus.audits.outcomes import AuditedModel, windows_of
from textfocus.audits.words import ONLY_PREDICTED, texts_of
from textfocus.core.errors import ModelCodeError, TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.explanations import cautions
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.request import Request
from textfocus.explanations.run import explain_each
from textfocus.models.base import Model, Relay, ScoreFunction
from textfocus.tasks.classes import Classes, Decision
from textfocus.text.words import whole_words

# Enough to fill batches, and few enough for a function's memory of its answers.
_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE = 500, 100_000
_RECORDS_AT_ONCE = 2000

Row = Mapping[str, Any]


def rows_within(rows: pl.DataFrame, characters: float) -> int:
    """How many rows of the mean length have so many characters."""
    total = sum(sum(rows[name].str.len_chars()) for name in ("text", "pair") if name in rows)
    return max(1, int(characters * rows.height / max(1, total)))


def turn_of(row: Row, seed: int) -> int:
    """A row's place in a random order. Where calls are limited, the first ones are explained."""
    return stable_hash(seed, "turn", *texts_of(row))


def explain_rows(
    audited: AuditedModel,
    rows: pl.DataFrame,
    request: Request,
    last_turn: int | None = None,
    method_code: str = "",
) -> pl.DataFrame:
    """Return a record for each row and explained class, in order, as `schemas.EXPLANATIONS`.

    A row that the model refuses has one record, with the reason as its `error`. Rows after
    `last_turn` are only predicted. Rows that the model's folder holds are not explained again,
    unless the request differs, or `method_code`, which stands for the user's files behind it.
    """
    model, classes, folder = audited
    model.classes = model.classes or classes.outputs  # a function shows them with its first answer
    classes = classes.for_output(model, request.settings.output)
    usable = {_key(row): row for row in rows.iter_rows(named=True) if row["error"] is None}
    later = {
        key: usable.pop(key)
        for key, row in list(usable.items())
        if last_turn is not None and turn_of(row, request.seed) > last_turn
    }
    method = request.method.name, request.method.entry.version, request.settings.model_dump_json()
    version = stable_hash(VERSIONS["explain_rows"], *method, method_code, request.seed)
    with Journal(folder and folder / f"rows-{version:x}", usable) as journal:
        missing = [
            row
            for key, row in usable.items()
            if key not in journal or not _still_holds(journal[key], row, classes)
        ]
        size = min(_ROWS_AT_ONCE, rows_within(rows, _CHARACTERS_AT_ONCE))
        results = _explain_in_parts(audited._replace(classes=classes), missing, request, size)
        for row, result in with_progress(results, len(missing), "explaining rows"):
            journal[_key(row)] = result
            journal.save_if_due()
        predicted = dict(zip(later, _predict(audited, list(later.values())), strict=True))

        def records_of(row: Row) -> list[Row]:
            if row["error"] is not None:
                return [row]
            result = predicted.get(key := _key(row)) or journal[key]
            label = row["label"] and classes.spell_label(row["label"])
            return [{**row, "label": label, **record} for record in result["records"]]

        schema = {**schemas.EXPLANATIONS.columns, **({"pair": pl.String} if "pair" in rows else {})}
        return pl.concat(
            pl.DataFrame([one for row in part.to_dicts() for one in records_of(row)], schema=schema)
            for part in [rows.clear(), *rows.iter_slices(_RECORDS_AT_ONCE)]
        )


def _key(row: Row) -> int:
    return stable_hash(*texts_of(row), row["label"] or "")


def _still_holds(result: Row, row: Row, classes: Classes) -> bool:
    """Whether a kept result has the row's present classes, which other rows or labels can move."""
    if "outputs" not in result:
        return False
    wanted = _name_classes(classes.decide(np.array(result["outputs"]), row["label"]), classes)
    return wanted == [{key: record[key] for key in wanted[0]} for record in result["records"]]


def _name_classes(decisions: Sequence[Decision], classes: Classes) -> list[dict[str, Any]]:
    predicted = classes.spell([one.predicted for one in decisions])
    return [
        {"predicted": predicted, "class": side.name, "rather_than": true and true.name}
        for side, true in decisions
    ]


def _explain_in_parts(
    audited: AuditedModel, rows: Sequence[Row], request: Request, size: int
) -> Iterator[tuple[Row, Row]]:
    """Each row with its result. A function's answers are kept until their part is finished."""
    with Journal(audited.folder and audited.folder / "calls") as calls:
        model = audited.model.relayed(_through(calls))
        for part in paced(rows, size):
            try:
                results = list(_explain(model.afresh(), part, audited.classes, request))
            except ModelCodeError as error:
                first, last = part[0]["line"], part[-1]["line"]
                rows_named = f"row {first}" if first == last else f"rows {first} to {last}"
                error.add_note(f"The audit was explaining {rows_named}.")
                raise
            yield from zip(part, results, strict=True)
            calls.forget_new()


def _through(calls: Journal) -> Relay:
    """A relay which sends a function only the texts that `calls` lacks, and notes its answers."""

    def relay(name: str, function: ScoreFunction) -> ScoreFunction:
        def call(inputs: list[Any]) -> np.ndarray:
            keys = [stable_hash(name, one) for one in inputs]
            if new := {k: one for k, one in zip(keys, inputs, strict=True) if k not in calls}:
                for key, scores in zip(new, function(list(new.values())), strict=True):
                    calls[key] = scores.tolist()
                calls.save_if_due()
            return np.array([calls[key] for key in keys])

        return call

    return relay


def _explain(
    model: Model, rows: Sequence[Row], classes: Classes, request: Request
) -> Iterator[Row]:
    """For each row, its `records` and the `outputs` that they follow from."""
    seen: dict[int, tuple[np.ndarray, list[Decision]]] = {}

    def choose(number: int, outputs: np.ndarray) -> list[int]:
        decisions = classes.decide(outputs, rows[number]["label"])
        seen[number] = outputs, decisions
        return list(dict.fromkeys(side.output for one in decisions for side in one if side))

    for number, result in enumerate(
        explain_each(model, list(map(texts_of, rows)), request, choose)
    ):
        if isinstance(result, TextFocusError):
            yield {"records": [{"error": str(result)}]}
            continue
        outputs, decisions = seen[number]
        named = zip(_name_classes(decisions, classes), decisions, strict=True)
        records = [names | _values(result, decision) for names, decision in named]
        yield {"outputs": outputs.tolist(), "records": records}


def _values(explanation: Explanation, decision: Decision) -> dict[str, Any]:
    side, true = decision
    explanation = replace(explanation, target=explanation.classes[side.output])
    words, probability = explanation.levels[0], explanation.probability
    values = [side.sign * word.value for word in words]
    mistake_values = values if true else None
    if true and true.output != side.output:
        others = explanation.for_class(explanation.classes[true.output]).levels[0]
        mistake_values = [value - other.value for value, other in zip(values, others, strict=True)]
    windows_note = cautions.windows_note(explanation.windows)  # which has a column of its own
    return {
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


def _predict(audited: AuditedModel, rows: Sequence[Row]) -> Iterator[Row]:
    """For each row, `records` that have its prediction and its words, but no values."""
    inputs = [windows_of(audited.model, texts_of(row)) for row in rows]
    outcomes = audited.ask(filter(None, inputs), "predicting rows")
    for row, windows in zip(rows, inputs, strict=True):
        if windows is None:
            yield {"records": [{"error": "the model cannot read it"}]}
            continue
        outcome, texts = outcomes[windows], texts_of(row)
        words = [(field, word) for field, text in enumerate(texts) for word in whole_words(text)]
        shared = {
            "windows": len(windows),
            "words": [texts[field][word.start : word.end] for field, word in words],
            "fields": [field for field, _ in words],
            "starts": [word.start for _, word in words],
            "ends": [word.end for _, word in words],
            "values": [None] * len(words),
            "error": ONLY_PREDICTED,
        }
        decisions = audited.classes.decide(outcome.outputs, row["label"])
        records = _name_classes(decisions, audited.classes)
        for record, (side, _) in zip(records, decisions, strict=True):
            probability = None if outcome.probabilities is None else outcome.support(side)
            record |= shared | {"probability": probability, "output": outcome.outputs[side.output]}
        yield {"records": records}
