"""A method's attributions for mosaics or texts, as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import timed, with_progress
from textfocus.data.frames import as_polars
from textfocus.explanations.request import read_inputs
from textfocus.methods.attribution import Attribution
from textfocus.methods.options import MethodSettings
from textfocus.methods.stream import Method, prepare, stream
from textfocus.models.base import Model
from textfocus.models.example import Example
from textfocus.ranking import schemas
from textfocus.tasks.registry import task_of_model
from textfocus.text.words import whole_words

_MOSAIC_COLUMNS = ("mosaic", "targets", "text", "token_ids", "segments", "starts", "ends")


def run_method(
    method: Method,
    model: Model,
    mosaics: pl.DataFrame,
    settings: MethodSettings,
    seed: int,
    name: str,
) -> pl.DataFrame:
    """A row for each mosaic and target. `name` is for progress lines."""
    return _attribute(method, model, numbered_examples(model, mosaics), settings, seed, name)


def attribute_given(
    method: Method, model: Model, given: Any, settings: MethodSettings, seed: int
) -> pl.DataFrame:
    """The same for a user's frame of mosaics, or for texts, whose rows also have their `tokens`."""
    if isinstance(settings.mosaics, dict):
        raise TextFocusError("give `mosaics` as a number: there are no tasks here.")
    if "token_ids" in list(getattr(given, "columns", ())):
        mosaics = as_polars(given, _MOSAIC_COLUMNS, "Give the result of `build_mosaics`.")
        return run_method(method, model, mosaics[: settings.mosaics], settings, seed, method.name)
    examples = _read_examples(model, given)[: settings.mosaics]
    # A variant's own predictions may differ from the model's.
    if not method.entry.predicts or settings.randomise_model or settings.precision != "float32":
        with model.in_use():
            predicted = model.predict(examples).argmax(1).tolist()
        examples = [replace(e, targets=(t,)) for e, t in zip(examples, predicted, strict=True)]
    table = _attribute(method, model, list(enumerate(examples)), settings, seed, method.name)
    return table.insert_column(2, pl.Series("tokens", list(map(model.spell, examples))))


def numbered_examples(model: Model, mosaics: pl.DataFrame) -> list[tuple[int, Example]]:
    """Each mosaic's number, and the mosaic as the model reads it."""
    return list(zip(mosaics["mosaic"], task_of_model(model).examples(mosaics), strict=True))


def _read_examples(model: Model, given: Any) -> list[Example]:
    inputs = read_inputs([given] if isinstance(given, str) else given)
    examples = []
    if not inputs:
        raise TextFocusError("give the frame from `build_mosaics`, or a list of texts.")
    for number, texts in enumerate(inputs):
        examples.append(example := model.read(texts, whole_words))
        length, special = example.is_text.sum(), (~example.is_text).sum()
        if not 0 < length <= (limit := model.frame.max_tokens - special):
            raise TextFocusError(
                f"text {number} has {length:,} tokens, and the model takes 1 to {limit:,}. "
                "Change it, leave it out, or use `explain` with windows=True."
            )
    return examples


def _attribute(
    method: Method,
    model: Model,
    examples: Sequence[tuple[int, Example]],
    settings: MethodSettings,
    seed: int,
    name: str,
) -> pl.DataFrame:
    # Afresh, or a function's remembered answers would make later methods look cheap.
    model, settings = prepare(model.afresh(), method, settings, seed)
    # Each mosaic, method and repeat has random numbers of its own.
    draws = f"{method.name} {settings.repeat}" if settings.repeat else method.name
    subjects = [
        model.bind(replace(example, seed=stable_hash(seed, number, draws)))
        for number, example in examples
    ]
    results = list(
        with_progress(timed(stream(method, model, subjects, settings)), len(subjects), name)
    )
    seconds = _shared_evenly([seconds for _, seconds in results])
    rows = [
        {"mosaic": number, "seconds": spent, **row}
        for (number, _), subject, (result, _), spent in zip(
            examples, subjects, results, seconds, strict=True
        )
        for row in _rows(subject.example.targets, result)
    ]
    return pl.DataFrame(rows, schema=schemas.ATTRIBUTIONS.columns)


def _shared_evenly(seconds: list[float]) -> list[float]:
    """A method that works on several examples at once spends its time before their first result."""
    groups: list[list[float]] = []
    for spent in seconds:
        if groups and spent < groups[-1][0] / 1000:
            groups[-1].append(spent)
        else:
            groups.append([spent])
    return [sum(group) / len(group) for group in groups for _ in group]


def _rows(targets: Sequence[int], attribution: Attribution) -> Iterator[dict[str, Any]]:
    errors, converged = attribution.completeness_error, attribution.converged
    for index, target in enumerate(targets):
        yield {
            "target": target,
            "values": attribution.values[index].tolist(),
            "model_calls": attribution.model_calls,
            "completeness_error": None if errors is None else float(errors[index]),
            "converged": None if converged is None else bool(converged[index]),
        }
