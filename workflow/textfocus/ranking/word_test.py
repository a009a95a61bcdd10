"""The word test: do a method's values predict what the model says once half of the words go?

It is the linear datamodeling score of Park et al. (2023), with masks of one fixed size. So a value
that all words of a text share, which is enough for TextFocus, predicts nothing here. Where a
model answers a question, sentences take the place of words.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.models.base import Model, Removal
from textfocus.models.example import Example
from textfocus.ranking import schemas
from textfocus.tasks.blocks import by_group

# Each way of removing favours the methods that use it, so both count equally.
WAYS: dict[str, Removal] = {"masking": "mask", "deleting": "deleted"}
# Sums of float32 values that differ by less than this share of their terms are equal.
_ROUNDING = 1e-6


def draw_masks(example: Example, count: int, seed: int) -> np.ndarray:
    """Masks × tokens: whether each is kept. Every mask removes half of each text, rounded down.

    It counts the example's groups if there are any, and otherwise its tokens.
    """
    units = np.arange(len(example.segments)) if example.groups is None else example.groups
    random = np.random.default_rng(seed)
    kept = np.ones((count, len(example.segments)), dtype=bool)
    for segment in range(example.segments.max() + 1):
        own = example.segments == segment
        distinct, of_token = np.unique(units[own], return_inverse=True)
        places = random.random((count, len(distinct))).argsort(1)
        kept[:, own] = places[:, of_token] >= len(distinct) // 2
    return kept


def remove_words(
    model: Model, examples: Sequence[tuple[int, Example]], masks: int, seed: int
) -> pl.DataFrame:
    """The model's outputs under each numbered example's masks. All methods share these calls."""
    rows = []
    for number, example in with_progress(examples, len(examples), "word test"):
        subject, kept, outputs = model.bind(example), [], {}
        for way, removal in WAYS.items():
            # From a seed that no method is given. Each way has masks of its own, at no more cost.
            kept.append(draw_masks(example, masks, stable_hash(seed, number, "word test", way)))
            with model.in_use():
                outputs[way] = subject.evaluate(kept[-1], removal, "logit")
        shared = {"segments": example.segments.tolist(), "kept": np.ravel(kept).tolist()}
        shared |= {} if example.groups is None else {"groups": example.groups.tolist()}
        for target in example.targets:
            of_target = {way: outputs[way][:, target].tolist() for way in WAYS}
            rows.append({"mosaic": number, "target": target, **shared, **of_target})
    grouped = schemas.REMOVALS.optional if rows and "groups" in rows[0] else {}
    return pl.DataFrame(rows, schema={**schemas.REMOVALS.columns, **grouped})


def with_word_test(
    scores: pl.DataFrame, attributions: Iterable[pl.DataFrame], removals: pl.DataFrame
) -> pl.DataFrame:
    """A method's `scores` with `word_test` and `painted_share`. Its attributions come in parts."""
    keys, tested = ["mosaic", "target"], []
    kinds = dict.fromkeys(("word_test", "painted_share"), pl.Float64)
    for part in attributions:
        near = removals.filter(
            pl.col("mosaic").is_between(part["mosaic"].min(), part["mosaic"].max())
        )
        rows = part.select(*keys, "values").join(near, on=keys)
        found = pl.DataFrame(list(_scores(rows)), schema=kinds, orient="row")
        tested.append(rows.select(keys).hstack(found))
    return scores.join(pl.concat(tested), on=keys, how="left", maintain_order="left")


def _scores(rows: pl.DataFrame) -> Iterator[tuple[float, float]]:
    columns: list[Any] = [rows[name].to_numpy() for name in ("values", "segments", "kept", *WAYS)]
    every_groups = rows["groups"].to_numpy() if "groups" in rows else [None] * rows.height
    for groups, values, segments, kept, *outputs in zip(every_groups, *columns, strict=True):
        values = np.where(segments >= 0, values, 0).astype(float)
        sums = kept.reshape(len(WAYS), -1, len(values)) @ values
        rounding = _ROUNDING * np.abs(values).sum()
        by_way = [rank_correlation(*pair, rounding) for pair in zip(sums, outputs, strict=True)]
        units = (values, segments) if groups is None else by_group(values, segments, groups)
        yield float(np.mean(by_way)), painted_share(*units)


def rank_correlation(predicted: np.ndarray, outputs: np.ndarray, rounding: float = 0) -> float:
    """Spearman's. Predictions within `rounding` are tied, and a constant side gives 0."""
    first, second = _centred_ranks(predicted, rounding), _centred_ranks(outputs, 0)
    norms = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / norms) if norms else 0.0


def _centred_ranks(values: np.ndarray, rounding: float) -> np.ndarray:
    gaps = values[:, None] - values
    return (gaps > rounding).sum(1) - (gaps < -rounding).sum(1)


def painted_share(values: np.ndarray, segments: np.ndarray) -> float:
    """The share of the squared values that lies in each text's mean, which no mask can test."""
    values, segments = values[segments >= 0], segments[segments >= 0]
    in_means = (np.bincount(segments, values) ** 2 / np.bincount(segments)).sum()
    return float(in_means / (values @ values)) if values.any() else 0.0
