"""The workflow's stages as functions on polars frames, for notebooks."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import validated
from textfocus.data.files import read_labelled
from textfocus.data.labels import canonical_label
from textfocus.data.rows import order_rows
from textfocus.methods.interface import Method
from textfocus.methods.options import OwnSettings
from textfocus.methods.registry import load_method
from textfocus.pipeline.config import Config, Task, method_settings
from textfocus.ranking import mosaics as building
from textfocus.ranking.attributing import run_method
from textfocus.ranking.focus import score_attributions
from textfocus.ranking.layout import Layout
from textfocus.ranking.pools import (
    check_accuracy,
    classify,
    count_by_class,
    select_pool,
    with_classes,
)
from textfocus.ranking.sampling import has_enough
from textfocus.stats.statistics import summarise

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier


def build_mosaics(
    classifier: "Classifier",
    data: str | Path | pl.DataFrame,
    count: int = 20,
    *,
    size: int = 4,
    labels: Mapping[Any, Any] | None = None,
    min_accuracy: float | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The first `count` mosaics of `size` texts: the same ones that the workflow builds.

    `data` is a labelled file, or a frame with the columns `text` and `label`.
    """
    given = {"labels": dict(labels or {}), "min_accuracy": min_accuracy, "design": {"size": size}}
    task = validated(Task, {"model": "", "data": "", "mosaics": count, **given})
    rows, _ = order_rows(_rows_of(data), seed, Config.model_fields["block_rows"].default)
    classes, frame = classifier.classes, classifier.tokens.frame
    rows, pools = with_classes(rows, classes, task.labels), []
    for block in itertools.count():
        classified = classify(classifier, rows.filter(block=block))
        check_accuracy(classified, classes, 0 if block else task.min_accuracy)
        pools.append(select_pool(classified, "correct", frame.room(size)))
        sizes, unread = (
            dict(enumerate(count_by_class(table, classes)))
            for table in (pl.concat(pools), rows.filter(pl.col("block") > block))
        )
        if has_enough(sizes, unread, size, seed, count):
            break
    layout = Layout(**task.design.model_dump())
    return building.build_mosaics(pl.concat(pools), classes, frame, range(count), layout, seed)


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


def score(attributions: pl.DataFrame, mosaics: pl.DataFrame) -> pl.DataFrame:
    """Each row of `attributions`, with its scores in place of its values."""
    if not set(attributions["mosaic"]) <= set(mosaics["mosaic"]):
        raise TextFocusError(
            "some attributions have no mosaic. Give those that they were made for."
        )
    return score_attributions(attributions, mosaics)


def rank(scores: pl.DataFrame | Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Each method's mean score, its 95% interval and its cost, best first."""
    table = scores if isinstance(scores, pl.DataFrame) else pl.concat(list(scores))
    if table.select("method", "mosaic", "target").is_duplicated().any():
        raise TextFocusError(
            "two results share a method's name. Give `attribute` a `name` for each."
        )
    rows = [
        {"method": part["method"][0], **summarise(part)} for part in table.partition_by("method")
    ]
    board = pl.DataFrame(rows, infer_schema_length=None)
    return board.sort("textfocus", descending=True, nulls_last=True)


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


def _rows_of(data: str | Path | pl.DataFrame) -> pl.DataFrame:
    if isinstance(data, str | Path):
        return read_labelled(Path(data)).rows
    if not isinstance(data, pl.DataFrame) or not {"text", "label"} <= set(data.columns):
        raise TextFocusError("give a file, or a polars frame with the columns `text` and `label`.")
    rows = data.select(pl.col("text", "label").cast(pl.String).str.strip_chars())
    if rows.is_empty() or any(rows.null_count().row(0)):
        raise TextFocusError("the frame is empty or has missing values. Drop those rows first.")
    spellings = {label: canonical_label(label) for label in rows["label"].unique()}
    return rows.with_columns(pl.col("label").replace_strict(spellings))
