"""Check what the score assumes: that a text is evidence for its class, and against others."""

from pathlib import Path

import numpy as np
import polars as pl

from textfocus.core.progress import with_progress
from textfocus.experiments.premise.analysis import IRRELEVANT, PREMISE
from textfocus.methods.game import Game
from textfocus.methods.shapley.exact import exact_values
from textfocus.models.base import Model
from textfocus.ranking import schemas
from textfocus.tasks.registry import task_of_model


def value_texts(task_model: Model, mosaics: list[Path], count: int, premise: Path) -> None:
    """Write `premise`, with each text's exact Shapley value for its mosaic's first target."""
    table, values = schemas.MOSAICS.read_all(mosaics).head(count), []
    task = task_of_model(task_model)
    for example in with_progress(task.examples(table), table.height, "Shapley values of texts"):
        game = Game(task_model.bind(example), players=example.segments)
        values += exact_values(game, np.arange(game.size)).values[:, example.targets[0]].tolist()
    target = pl.col("targets").list.first().alias("target")
    texts = table.select("mosaic", target, "rows", "classes")
    texts = texts.explode("rows", "classes", empty_as_null=False)
    texts = texts.with_columns(value=pl.Series(values))
    notes = {} if "classes" in task.offers else {IRRELEVANT: True}
    PREMISE.write(texts.rename({"rows": "row", "classes": "class"}), premise, **notes)
