"""The ranking's stages on frames in memory. The workflow runs the same functions on files."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import Table, read_table
from textfocus.data.frames import as_polars, is_frame
from textfocus.data.labels import canonical_label
from textfocus.data.rows import order_rows
from textfocus.ranking import schemas
from textfocus.ranking.focus import SCORED_COLUMNS, score_attributions
from textfocus.ranking.layout import Layout
from textfocus.ranking.leaderboard import leaderboard
from textfocus.ranking.mosaics import mosaics_from_pools
from textfocus.ranking.pools import Block, class_counts, classify_block, filter_block
from textfocus.ranking.sampling import blocks_needed
from textfocus.stats.comparison import compare_methods


def build_mosaics(
    classifier: Any,
    data: Any,
    count: int,
    layout: Layout,
    labels: Mapping[str, str],
    min_accuracy: float | None,
    seed: int,
    block_rows: int,
) -> pl.DataFrame:
    """The first `count` mosaics. Only the blocks of rows that they need are classified."""
    table = read_table(Path(data)) if isinstance(data, str | Path) else Table(_rows_of(data), {})
    for notice in table.notices:
        warnings.warn(f"{data}: {notice}", stacklevel=3)
    rows, _ = order_rows(table.rows, seed, block_rows)
    pools: list[Block] = []

    def filter_blocks() -> Iterator[dict[str, list[int]]]:
        for index in itertools.count():
            block = classify_block(classifier, rows, labels, index, table.label_names)
            pools.append(filter_block(block, layout, 0 if index else min_accuracy))
            yield class_counts(pools[-1])

    blocks_needed(filter_blocks(), layout, seed, count)
    return mosaics_from_pools(pools, range(count), layout, seed, size_setting="`size`")[0]


def score(attributions: Any, mosaics: Any) -> pl.DataFrame:
    """Each row of `attributions`, with its scores in place of its values."""
    advice = "Give the result of `attribute`, and then that of `build_mosaics`."
    attributions = as_polars(attributions, ("mosaic", "target", "values"), advice)
    mosaics = as_polars(mosaics, SCORED_COLUMNS, advice, whole=False)
    if not isinstance(attributions.schema["values"], pl.List):
        raise TextFocusError(f"`values` needs a list of numbers in each row. {advice}")
    if not set(attributions["mosaic"]) <= set(mosaics["mosaic"]):
        raise TextFocusError(
            "some attributions have no mosaic. Give those that they were made for."
        )
    return score_attributions(attributions, mosaics)


def rank(scores: Any) -> pl.DataFrame:
    """The leaderboard of one frame of scores, or of several."""
    advice = "Give the result of `score`, or a list of such results."
    several = isinstance(scores, Iterable) and not is_frame(scores)
    types = {"method": pl.String, **schemas.SCORES.columns}
    del types["tokens"]
    needed = [name for name in types if name != "sparse_textfocus"]
    frames = [as_polars(frame, needed, advice) for frame in (scores if several else [scores])]
    table = pl.concat([pl.DataFrame(schema=types), *frames], how="diagonal_relaxed")
    if table.is_empty():
        raise TextFocusError(f"there are no scores to rank. {advice}")
    if table.select("method", "mosaic", "target").is_duplicated().any():
        raise TextFocusError(
            "two results share a method's name. Give `attribute` a `name` for each."
        )
    # Two sets of mosaics have the same numbers, but methods are compared only on the same texts.
    texts = pl.col("rows").cast(pl.List(pl.String)).list.join(" ")
    table = table.with_columns(mosaic=pl.struct("mosaic", texts).rank("dense"))
    by_method = {part["method"][0]: part for part in table.partition_by("method")}
    return leaderboard(by_method, compare_methods(by_method)).rename({"variant": "method"})


def _rows_of(data: Any) -> pl.DataFrame:
    advice = "Give a file, or a frame with the columns `text` and `label`."
    rows = as_polars(data, ("text", "label"), advice, whole=False)
    if any(kind.is_nested() or kind.is_object() for kind in rows.dtypes):
        raise TextFocusError(f"each row needs one text and one label, not lists. {advice}")
    rows = rows.select(pl.all().cast(pl.String).str.strip_chars())
    if rows.is_empty() or any(rows.null_count().row(0)):
        raise TextFocusError("the frame is empty or has missing values. Drop those rows first.")
    spellings = {label: canonical_label(label) for label in rows["label"].unique()}
    return rows.with_columns(pl.col("label").replace_strict(spellings))
