"""Run one method on a range of mosaics."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus import schemas
from textfocus.config import Hardware, method_settings
from textfocus.methods.registry import load_method
from textfocus.methods.running import run_method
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
    attributions = run_method(method, classifier, table, typed, seed, name)
    notes = {"settings": settings, "seed": seed, **runtime_notes(classifier)}
    schemas.ATTRIBUTIONS.write(attributions, output, **notes)
