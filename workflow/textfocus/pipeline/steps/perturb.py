"""Comprehensiveness and sufficiency of each method's attributions, on single texts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.hashing import stable_hash
from textfocus.core.progress import with_progress
from textfocus.models.classifier import Classifier
from textfocus.models.coalitions import evaluate_coalitions
from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.loading import load_classifier
from textfocus.ranking import schemas
from textfocus.ranking.perturbation import eraser_scores, ranked_tokens
from textfocus.shapley.game import CachedGame


def perturb_texts(
    attributions: list[Path],
    mosaics: list[Path],
    model: Path,
    seed: int,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    classifier = load_classifier(model, hardware, threads)
    explained = pl.concat(
        schemas.ATTRIBUTIONS.read(path).with_columns(variant=pl.lit(path.parent.name))
        for path in attributions
    )
    texts = schemas.MOSAICS.read_all(mosaics).join(explained, on="mosaic", how="semi")
    rows = []
    for text in with_progress(texts.to_dicts(), texts.height, "removing tokens, texts"):
        is_text = np.greater_equal(text["segments"], 0)
        methods = explained.filter(mosaic=text["mosaic"]).select("variant", "values").rows()
        for way, mask in (("deleting", None), ("masking", classifier.tokens.special_id("mask"))):
            probability = _probability(classifier, text, is_text, mask)
            for variant, values in methods:
                order = ranked_tokens(np.array(values)[is_text], stable_hash(seed, text["mosaic"]))
                for name, value in eraser_scores(probability, order).items():
                    rows.append((text["mosaic"], variant, f"{name}_by_{way}", value))
    table = pl.DataFrame(rows, schema=schemas.MEASURES.columns, orient="row")
    schemas.MEASURES.write(table, output)


def _probability(
    classifier: Classifier, text: Mapping[str, Any], is_text: np.ndarray, mask: int | None
) -> CachedGame:
    """Of the text's class, for coalitions of its tokens. Methods often remove the same ones."""

    def play(kept: np.ndarray) -> np.ndarray:
        present = np.ones((len(kept), len(is_text)), bool)
        present[:, is_text] = kept
        token_ids = np.array(text["token_ids"])
        outputs = evaluate_coalitions(classifier, token_ids, present, "probability", mask)
        return outputs[:, text["targets"][0]]

    return CachedGame(play)
