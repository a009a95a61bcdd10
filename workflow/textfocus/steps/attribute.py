"""Run one method on a range of mosaics."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus import schemas
from textfocus.config import Hardware, method_settings
from textfocus.errors import TextFocusError
from textfocus.hashing import stable_hash
from textfocus.methods.interface import Attribution, Example
from textfocus.methods.registry import load_method
from textfocus.progress import timed, with_progress
from textfocus.steps.loading import load_classifier, runtime_notes


def attribute_mosaics(
    mosaics: list[Path],
    model: Path,
    settings: dict[str, Any],
    seed: int,
    start: int,
    stop: int,
    name: str,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    typed = method_settings(name, settings)
    method = load_method(typed.method)
    classifier = load_classifier(model, hardware, threads)
    table = schemas.MOSAICS.read_all(mosaics).filter(pl.col("mosaic").is_between(start, stop - 1))
    examples = [_example(row, seed, typed.method) for row in table.iter_rows(named=True)]
    results = with_progress(timed(method(classifier, examples, typed)), len(examples), name)
    rows = [
        {"mosaic": mosaic, "seconds": seconds, **row}
        for mosaic, example, (attribution, seconds) in zip(
            table["mosaic"], examples, results, strict=True
        )
        for row in _rows(example, attribution, f"{name}, mosaic {mosaic}")
    ]
    schemas.ATTRIBUTIONS.write(
        pl.DataFrame(rows, schema=schemas.ATTRIBUTIONS.columns),
        output,
        settings=settings,
        seed=seed,
        **runtime_notes(classifier),
    )


def _example(mosaic: dict[str, Any], seed: int, method: str) -> Example:
    return Example(
        token_ids=np.array(mosaic["token_ids"]),
        text=mosaic["text"],
        offsets=np.column_stack([mosaic["starts"], mosaic["ends"]]),
        segments=np.array(mosaic["segments"]),
        targets=tuple(mosaic["targets"]),
        seed=stable_hash(seed, mosaic["mosaic"], method),
    )


def _rows(example: Example, attribution: Attribution, where: str) -> Iterator[dict[str, Any]]:
    values = np.asarray(attribution.values)
    shape = (len(example.targets), len(example.token_ids))
    if values.shape != shape or not np.isfinite(values).all():
        raise TextFocusError(
            f"{where}: the method must give finite values of shape {shape}, targets × tokens. "
            f"It gave shape {values.shape}, with {(~np.isfinite(values)).sum()} not finite."
        )
    errors, converged = attribution.completeness_error, attribution.converged
    for index, target in enumerate(example.targets):
        yield {
            "target": target,
            "values": values[index].tolist(),
            "model_calls": attribution.model_calls,
            "completeness_error": None if errors is None else float(errors[index]),
            "converged": None if converged is None else bool(converged[index]),
        }
