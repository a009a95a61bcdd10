"""Classify one block of a task's rows."""

from pathlib import Path

from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.loading import load_classifier, runtime_notes
from textfocus.ranking import schemas
from textfocus.ranking.pools import classify_block


def predict_block(
    rows: Path,
    model: Path,
    labels: dict[str, str],
    block: int,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    classifier = load_classifier(model, hardware, threads)
    names = schemas.ROWS.notes(rows).get("label_names")
    table, notes = classify_block(classifier, schemas.ROWS.read(rows), labels, block, names)
    schemas.PREDICTIONS.write(table, output, **notes, **runtime_notes(classifier))
