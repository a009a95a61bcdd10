"""Run one method on a range of mosaics."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus.methods.streaming import load_method
from textfocus.pipeline.config import Hardware, method_settings
from textfocus.pipeline.steps.loading import load_classifier, runtime_notes
from textfocus.ranking import schemas
from textfocus.ranking.attributing import run_method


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
