"""The ranking's stages on frames in memory. The workflow runs the same functions on files."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import Table
from textfocus.data.frames import as_polars, is_frame, spelt_out
from textfocus.data.labels import canonical_label
from textfocus.data.rows import order_rows
from textfocus.data.unlabelled import read_rows
from textfocus.models.base import Model
from textfocus.ranking import schemas
from textfocus.ranking.draws import blocks_needed
from textfocus.ranking.focus import SCORED_COLUMNS, score_attributions
from textfocus.ranking.layout import Layout
from textfocus.ranking.leaderboard import leaderboard
from textfocus.ranking.mosaics import mosaics_from_pools
from textfocus.ranking.pools import Block, class_counts, classify_block, filter_block
from textfocus.ranking.predictions import are_mostly_too_long
from textfocus.ranking.tasks import Task
from textfocus.stats.comparison import compare_methods


class Built(NamedTuple):
    mosaics: pl.DataFrame
    notes: dict[str, Any]
    first_block: pl.DataFrame  # of classified rows, which the lexicon control counts


def build_mosaics(model: Model, data: Any, task: Task, seed: int, block_rows: int) -> Built:
    """The task's mosaics. Only the blocks of rows that they need are classified.

    Pairs are single inputs. So are texts that are mostly too long, unless the task gives a size.
    """
    table = read_rows(Path(data)) if isinstance(data, str | Path) else Table(_rows_of(data), {})
    for notice in table.notices:
        warnings.warn(f"{data}: {notice}", stacklevel=3)
    rows, _ = order_rows(table.rows, seed, block_rows)
    if rows.is_empty():
        raise TextFocusError("every text has several different labels. Keep one row for each.")
    design, is_open = task.design, "size" not in task.design.model_fields_set
    single = "pair" in rows or design.size == 1
    single = single or (is_open and are_mostly_too_long(model, rows, design.size))
    layout = Layout(**design.model_dump() | ({"size": 1} if single else {}))
    blocks: list[Block] = []
    pools: list[Block] = []

    def filter_blocks() -> Iterator[dict[str, Any]]:
        for index in itertools.count():
            names = table.label_names
            blocks.append(
                classify_block(model, rows, task.labels, index, block_rows, single, names)
            )
            pools.append(filter_block(blocks[-1], layout, 0 if index else task.min_accuracy))
            yield class_counts(pools[-1])

    blocks_needed(filter_blocks(), layout, seed, task.mosaics)
    mosaics, notes = mosaics_from_pools(pools, range(task.mosaics), layout, seed, "`size`")
    return Built(mosaics, notes, blocks[0].rows)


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
    advice = "Give a file, or a frame with the column `text`, and perhaps `label` and `pair`."
    more = [name for name in ("label", "pair") if is_frame(data) and name in data.columns]
    rows = as_polars(data, ("text", *more), advice, whole=False)
    if isinstance(kind := rows.schema.get("label"), pl.List) and not kind.inner.is_nested():
        rows = rows.with_columns(label=spelt_out(pl.col("label")))
    if any(kind.is_nested() or kind.is_object() for kind in rows.dtypes):
        raise TextFocusError(
            f"each row needs one text, and a label or a flat list of them. {advice}"
        )
    rows = rows.select(pl.all().cast(pl.String).str.strip_chars())
    if rows.is_empty() or any(rows.null_count().row(0)):
        raise TextFocusError("the frame is empty or has missing values. Drop those rows first.")
    if "label" not in rows:
        return rows
    spellings = {label: canonical_label(label) for label in rows["label"].unique()}
    return rows.with_columns(pl.col("label").replace_strict(spellings))
