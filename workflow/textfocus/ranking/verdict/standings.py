"""One task's methods: their scores, and how each pair compares."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.methods.registry import CONTROLS
from textfocus.ranking import schemas
from textfocus.ranking.leaderboard import leaderboard, sparse_scores
from textfocus.stats.comparison import compare_methods
from textfocus.stats.statistics import score_interval

_DESCRIPTION = ("task", "method", "baseline", "model")


class Standings:
    def __init__(
        self,
        runs: Sequence[Mapping[str, Any]],
        scores: Mapping[str, pl.DataFrame],
        classes: Sequence[str],
    ):
        """`runs` describes each method, and `scores` is by variant."""
        self.task: str = runs[0]["task"]
        self.scores, self.classes = scores, classes
        self.comparisons = compare_methods(scores)
        self.sparse_comparisons = compare_methods({n: sparse_scores(t) for n, t in scores.items()})
        run_of = {run["variant"]: run for run in runs}
        ranked = leaderboard(scores, self.comparisons)
        described = pl.DataFrame(
            [{key: run_of[name][key] for key in _DESCRIPTION} for name in ranked["variant"]]
        )
        self.board = described.hstack(ranked).select(
            *("task", "method", "baseline", *ranked.drop("variant").columns),
            *(pl.col("method").is_in(list(CONTROLS)).alias("control"), "variant", "model"),
        )

    @classmethod
    def read(cls, runs: Sequence[Mapping[str, Any]], files: Sequence[Path]) -> list["Standings"]:
        tasks: dict[str, list[tuple[Mapping[str, Any], Path]]] = {}
        for run, path in zip(runs, files, strict=True):
            tasks.setdefault(run["task"], []).append((run, path))
        return [
            cls(
                [run for run, _ in task],
                {run["variant"]: schemas.SCORES.read(path) for run, path in task},
                schemas.SCORES.notes(task[0][1])["classes"],
            )
            for task in tasks.values()
        ]

    def pair(self, variant: str, other: str) -> dict[str, Any] | None:
        return next(iter(self.comparisons.filter(variant=variant, other=other).to_dicts()), None)

    def is_ahead(self, variant: str, other: str) -> bool:
        return bool((pair := self.pair(variant, other)) and pair["ahead"])

    def pairs(self) -> pl.DataFrame:
        kinds = {"textfocus": self.comparisons, "sparse_textfocus": self.sparse_comparisons}
        return pl.concat(
            table.select(pl.lit(self.task).alias("task"), pl.lit(kind).alias("score"), pl.all())
            for kind, table in kinds.items()
        )

    def by_class(self) -> pl.DataFrame:
        rows = [
            {
                "task": self.task,
                "variant": variant,
                "class": self.classes[part["target"][0]],
                "mosaics": part.height,
                **score_interval(part).columns("textfocus", "ci"),
            }
            for variant in self.board["variant"]
            for part in self.scores[variant].sort("target", "mosaic").partition_by("target")
        ]
        return pl.DataFrame(rows, infer_schema_length=None)
