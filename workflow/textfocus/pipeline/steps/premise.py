"""Check what the score assumes: that a text is evidence for its class, and against others."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from textfocus.core.progress import with_progress
from textfocus.models.classifier import Classifier
from textfocus.models.coalitions import evaluate_coalitions
from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.loading import load_classifier
from textfocus.ranking import schemas
from textfocus.shapley.exact import exact_values


def value_texts(
    mosaics: list[Path], model: Path, count: int, hardware: Hardware, threads: int, output: Path
) -> None:
    classifier = load_classifier(model, hardware, threads)
    table = schemas.MOSAICS.read_all(mosaics).head(count)
    rows = []
    for mosaic in with_progress(table.to_dicts(), table.height, "Shapley values of texts"):
        values = text_values(
            classifier, np.array(mosaic["token_ids"]), np.array(mosaic["segments"])
        )
        target = mosaic["targets"][0]
        rows += [
            (mosaic["mosaic"], target, row, label, value)
            for row, label, value in zip(
                mosaic["rows"], mosaic["classes"], values[:, target].tolist(), strict=True
            )
        ]
    schemas.PREMISE.write(pl.DataFrame(rows, schema=schemas.PREMISE.columns, orient="row"), output)


def text_values(classifier: Classifier, token_ids: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Texts × classes: exact Shapley values of the logits, with an absent text masked."""
    mask = classifier.tokens.special_id("mask")
    evaluate = partial(evaluate_coalitions, classifier, token_ids, replacement=mask)
    texts = np.arange(segments.max() + 1)
    return exact_values(lambda kept: evaluate(kept[:, segments] | (segments < 0)), texts).values
