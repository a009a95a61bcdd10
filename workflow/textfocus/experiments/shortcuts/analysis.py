"""How many of the planted words each method ranks at the top."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.comparisons import with_mosaics
from textfocus.ranking import schemas
from textfocus.ranking.perturbation import ranked_tokens
from textfocus.stats.intervals import share_interval

_LEARNED = 0.95


def tabulate(
    examples: list[Path], attributions: list[Path], variants: list[dict[str, Any]]
) -> dict[str, pl.DataFrame]:
    """Return a row for each kind of shortcut and each method.

    `examples` has a file for each kind. For each of those in turn, `attributions` has a file for
    each of `variants`.
    """
    rows, files = [], iter(attributions)
    for path in examples:
        notes = schemas.MOSAICS.notes(path)
        accuracy = notes["correct"] / notes["tested"]
        facts = {
            "shortcut": path.parent.name,
            "accuracy": accuracy,
            "learned": accuracy >= _LEARNED,
        }
        for variant in variants:
            explained = with_mosaics([next(files)], [path])
            found = table_of([_found(row, notes["planted"]) for row in explained.to_dicts()])
            hits, planted = (int(found[name].sum()) for name in ("hits", "planted"))
            precision = share_interval(hits, planted).columns("precision", "ci")
            means = {name: found[name].mean() for name in ("depth", "chance")}
            rows.append(variant | facts | {"texts": found.height} | precision | means)
    return {"shortcuts": table_of(rows)}


def found_share(order: np.ndarray, is_planted: np.ndarray) -> dict[str, float]:
    """Say where the planted tokens stand in `order`, which has the most important token first."""
    ranks = np.flatnonzero(is_planted[order]) + 1
    return {
        "planted": len(ranks),
        "hits": int((ranks <= len(ranks)).sum()),
        "depth": float(ranks.max()),
        "chance": float(is_planted.mean()),
    }


def _found(row: dict[str, Any], planted: list[int]) -> dict[str, float]:
    is_text = np.greater_equal(row["segments"], 0)
    order = ranked_tokens(np.array(row["values"])[is_text], seed=row["mosaic"])
    return found_share(order, np.isin(row["token_ids"], planted)[is_text])
