"""The workflow's stages as functions on polars frames, for notebooks."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import validated
from textfocus.methods.interface import Method
from textfocus.methods.options import OwnSettings
from textfocus.methods.registry import load_method
from textfocus.pipeline.config import Config, Task, method_settings
from textfocus.ranking import in_memory
from textfocus.ranking import mosaics as building
from textfocus.ranking.attributing import run_method
from textfocus.ranking.layout import Layout
from textfocus.ranking.pools import classify

if TYPE_CHECKING:
    from textfocus.data.frames import AnyFrame
    from textfocus.models.classifier import Classifier


def build_mosaics(
    classifier: "Classifier",
    data: "str | Path | AnyFrame",
    count: int = 20,
    *,
    size: int = 4,
    labels: Mapping[Any, Any] | None = None,
    min_accuracy: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The first `count` mosaics of `size` texts: the same ones that the workflow builds.

    `data` is a labelled file, or a polars or pandas frame with the columns `text` and `label`.
    """
    given = {"labels": labels or {}, "min_accuracy": min_accuracy, "design": {"size": size}}
    task = validated(Task, {"model": "", "data": "", "mosaics": count, **given})
    layout = Layout(**task.design.model_dump())
    block_rows = Config.model_fields["block_rows"].default
    return in_memory.build_mosaics(
        classifier, data, task.mosaics, layout, task.labels, task.min_accuracy, seed, block_rows
    )


def attribute(
    classifier: "Classifier",
    mosaics: pl.DataFrame | Sequence[str],
    method: str | Method,
    *,
    name: str | None = None,
    seed: int = 0,
    **settings: Any,
) -> pl.DataFrame:
    """A row for each mosaic and target, with a value for each token.

    Texts can stand in for `mosaics`. Each is explained for its predicted class, and its row also
    has its `tokens`. `method` is a name, or a function of your own. `settings` are those of the
    method's config. `name` fills the column `method`, and tells two variants of one method apart.
    """
    if callable(method):
        function, typed = method, validated(OwnSettings, settings)
    else:
        typed = method_settings(method, settings)  # type: ignore[assignment]
        function = load_method(typed.method)
    if isinstance(typed.mosaics, dict):
        raise TextFocusError("give `mosaics` as a number: there are no tasks here.")
    name = name or function.__name__
    explained = mosaics if isinstance(mosaics, pl.DataFrame) else _alone(classifier, mosaics)
    explained = explained[: typed.mosaics]
    table = run_method(function, classifier, explained, typed, seed, name)
    if not isinstance(mosaics, pl.DataFrame):
        tokens = map(classifier.tokenizer.convert_ids_to_tokens, explained["token_ids"].to_list())
        table = table.insert_column(2, pl.Series("tokens", list(tokens)))
    return table.select(pl.lit(name).alias("method"), pl.all())


def score(attributions: "AnyFrame", mosaics: "AnyFrame") -> pl.DataFrame:
    """Each row of `attributions`, with its scores in place of its values."""
    return in_memory.score(attributions, mosaics)


def rank(scores: "AnyFrame | Iterable[AnyFrame]") -> pl.DataFrame:
    """Each method's mean score, its 95% interval, its cost and its tier, best first.

    No method is clearly ahead of those in tier 1. Without them, the same rule gives tier 2.
    """
    return in_memory.rank(scores)


def _alone(classifier: "Classifier", texts: Sequence[str]) -> pl.DataFrame:
    texts = [texts] if isinstance(texts, str) else list(texts)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise TextFocusError("give the frame from `build_mosaics`, or a list of texts.")
    rows = classify(classifier, pl.DataFrame({"text": texts}).with_row_index("row"), together=1)
    for row, token_ids in (
        rows.filter(pl.col("predicted").is_null()).select("row", "token_ids").rows()
    ):
        raise TextFocusError(
            f"text {row} has {len(token_ids):,} tokens, and the model takes 1 to "
            f"{classifier.tokens.frame.room():,}. Change it, or leave it out."
        )
    return building.single_texts(
        rows.with_columns(label_index="predicted"), classifier.tokens.frame
    )
