"""Classify one block of a task's rows."""

import time
from pathlib import Path

import polars as pl

from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.loading import load_classifier, runtime_notes
from textfocus.ranking import schemas
from textfocus.ranking.pools import classify, count_by_class, with_classes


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
    classes = classifier.classes
    everything = with_classes(schemas.ROWS.read(rows), classes, labels)
    mapping = everything.select("label", "label_index").unique().sort("label").rows()
    started = time.perf_counter()
    schemas.PREDICTIONS.write(
        classify(classifier, everything.filter(block=block)),
        output,
        seconds=time.perf_counter() - started,
        classes=classes,
        labels={label: classes[index] for label, index in mapping},
        unread=count_by_class(everything.filter(pl.col("block") > block), classes),
        frame=classifier.tokens.frame.model_dump(),
        **runtime_notes(classifier),
    )
