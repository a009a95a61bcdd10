"""The tables of the checks that go beyond the papers."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.experiments.studies.arms import Arm, table_of
from textfocus.experiments.studies.second_opinions import agreement, tabulate_opinions
from textfocus.experiments.studies.seeds import tabulate_seeds
from textfocus.experiments.studies.shortcuts import found_share
from textfocus.ranking import schemas
from textfocus.ranking.perturbation import ranked_tokens
from textfocus.report.tables import read_table, write_table
from textfocus.stats.intervals import share_interval

_LEARNED = 0.95


def summarise_premise(values: list[Path], table: Path) -> None:
    rows = []
    for path in values:
        texts = schemas.PREMISE.read(path)
        holds = texts.filter(
            pl.col("value") != 0, (pl.col("value") > 0) == (pl.col("class") == pl.col("target"))
        )
        counts = {"task": path.stem, "mosaics": texts["mosaic"].n_unique(), "texts": texts.height}
        rows.append(counts | share_interval(holds.height, texts.height).columns("holds", "ci"))
    write_table(table_of(rows), table)


def summarise_seeds(arms: list[Arm], table: Path) -> None:
    write_table(tabulate_seeds(arms), table)


def summarise_opinions(
    arms: list[Arm], measures: list[Path], leaderboard: Path, table: Path, agreements: Path
) -> None:
    opinions = tabulate_opinions(
        arms, {path.stem: schemas.MEASURES.read(path) for path in measures}
    )
    write_table(opinions, table)
    write_table(agreement(opinions, read_table(leaderboard)), agreements)


def summarise_shortcuts(
    examples: list[Path], attributions: list[Path], runs: list[dict[str, Any]], table: Path
) -> None:
    """There is a file of `attributions` for each of `runs`, in turn for each of `examples`."""
    rows, files = [], iter(attributions)
    for path in examples:
        texts, notes = schemas.MOSAICS.read(path), schemas.MOSAICS.notes(path)
        accuracy = notes["correct"] / notes["tested"]
        facts = {
            "shortcut": path.parent.name,
            "accuracy": accuracy,
            "learned": accuracy >= _LEARNED,
        }
        for run in runs:
            explained = schemas.ATTRIBUTIONS.read(next(files)).join(texts, on="mosaic")
            found = table_of([_found(row, notes["planted"]) for row in explained.to_dicts()])
            hits, planted = (int(found[name].sum()) for name in ("hits", "planted"))
            precision = share_interval(hits, planted).columns("precision", "ci")
            means = {name: found[name].mean() for name in ("depth", "chance")}
            rows.append(run | facts | {"texts": found.height} | precision | means)
    write_table(table_of(rows).drop("design"), table)


def _found(row: dict[str, Any], planted: list[int]) -> dict[str, float]:
    is_text = np.greater_equal(row["segments"], 0)
    order = ranked_tokens(np.array(row["values"])[is_text], seed=row["mosaic"])
    return found_share(order, np.isin(row["token_ids"], planted)[is_text])
