"""Comprehensiveness and sufficiency of each method's attributions, on single texts."""

from pathlib import Path

import numpy as np
import polars as pl

from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.core.settings import Output
from textfocus.experiments.removal import probability_games
from textfocus.models.base import Model
from textfocus.ranking import schemas
from textfocus.ranking.attributions import numbered_examples
from textfocus.ranking.perturbation import eraser_scores, ranked_tokens


def perturb_texts(
    task_model: Model, attributions: list[Path], mosaics: list[Path], seed: int, measures: Path
) -> None:
    """Write `measures`, with a row for each text, method and test."""
    explained = pl.concat(
        schemas.ATTRIBUTIONS.read(path).with_columns(variant=pl.lit(path.parent.name))
        for path in attributions
    )
    texts = schemas.MOSAICS.read_all(mosaics).join(explained, on="mosaic", how="semi")
    examples, rows = numbered_examples(task_model, texts), []
    has_probabilities = task_model.output_kind("logit") != "score"
    output: Output = "probability" if has_probabilities else "logit"
    for number, example in with_progress(examples, texts.height, "removing tokens, texts"):
        methods = explained.filter(mosaic=number).select("variant", "values").rows()
        games = probability_games(task_model.bind(example), example.targets[0], output=output)
        for way, game in games.items():
            for variant, values in methods:
                order = ranked_tokens(np.array(values)[example.is_text], stable_hash(seed, number))
                scores = eraser_scores(game, order)
                rows += [(number, variant, f"{name}_by_{way}", one) for name, one in scores.items()]
    table = pl.DataFrame(rows, schema=schemas.MEASURES.columns, orient="row")
    schemas.MEASURES.write(table, measures)
