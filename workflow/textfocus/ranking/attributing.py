"""Run a method on mosaics, check what it gives, and put that in a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashing import stable_hash
from textfocus.core.progress import timed, with_progress
from textfocus.methods.interface import Attribution, Example, Method
from textfocus.models.memory import halve_batches
from textfocus.ranking import schemas

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier


def run_method(
    method: Method,
    classifier: "Classifier",
    mosaics: pl.DataFrame,
    settings: Any,
    seed: int,
    name: str,
) -> pl.DataFrame:
    """A row for each mosaic and target. `name` is for messages."""
    if settings.randomise_model:
        classifier = classifier._randomised(stable_hash(seed, "weights"))
    classifier = classifier._in_precision(settings.precision)
    draws = f"{method.__name__} {settings.repeat}" if settings.repeat else method.__name__
    examples = examples_of(mosaics, seed, draws)

    def produced() -> Iterator[Any]:
        done = 0
        while True:
            try:
                returned = method(classifier, examples[done:], settings)
                for result in () if returned is None else returned:
                    yield result
                    done += 1
                return
            except RuntimeError as error:
                halve_batches(classifier, error)

    results = list(with_progress(timed(produced()), len(examples), name))
    if len(results) != len(examples):
        raise TextFocusError(
            f"{name} gave {len(results)} results for {len(examples)} examples. "
            "A method yields one for each example."
        )
    seconds = _shared_evenly([seconds for _, seconds in results])
    rows = [
        {"mosaic": mosaic, "seconds": spent, **row}
        for mosaic, example, (result, _), spent in zip(
            mosaics["mosaic"], examples, results, seconds, strict=True
        )
        for row in _rows(example, result, f"{name}, mosaic {mosaic}")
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


def examples_of(mosaics: pl.DataFrame, seed: int, draws: str) -> list[Example]:
    """`draws` names the random numbers, so that each method has its own."""
    return [
        Example(
            token_ids=np.array(mosaic["token_ids"]),
            text=mosaic["text"],
            offsets=np.column_stack([mosaic["starts"], mosaic["ends"]]),
            segments=np.array(mosaic["segments"]),
            targets=tuple(mosaic["targets"]),
            seed=stable_hash(seed, mosaic["mosaic"], draws),
        )
        for mosaic in mosaics.iter_rows(named=True)
    ]


def _rows(example: Example, result: Any, where: str) -> Iterator[dict[str, Any]]:
    attribution = result if isinstance(result, Attribution) else Attribution(result)
    shape = (len(example.targets), len(example.token_ids))
    wanted = f"{where}: a method must give finite values of shape {shape}, targets × tokens."
    try:
        values = np.asarray(attribution.values, dtype=np.float32)
    except (TypeError, ValueError, RuntimeError):
        raise TextFocusError(f"{wanted} Give them as a NumPy array.") from None
    if values.shape != shape:
        raise TextFocusError(f"{wanted} It gave shape {values.shape}.")
    if not np.isfinite(values).all():
        raise TextFocusError(f"{wanted} It gave NaN or infinity.")
    errors, converged = attribution.completeness_error, attribution.converged
    for index, target in enumerate(example.targets):
        yield {
            "target": target,
            "values": values[index].tolist(),
            "model_calls": attribution.model_calls,
            "completeness_error": None if errors is None else float(errors[index]),
            "converged": None if converged is None else bool(converged[index]),
        }
