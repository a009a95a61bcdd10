"""One task's methods: their scores, and how each pair compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from textfocus.methods.registry import CONTROLS
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.leaderboard import leaderboard, sparse_scores
from textfocus.stats.comparison import compare_methods
from textfocus.stats.statistics import score_interval


@dataclass(frozen=True)
class Standings:
    task: str
    classes: Sequence[str]
    scores: Mapping[str, pl.DataFrame]  # by variant
    board: pl.DataFrame  # its rows of leaderboard.csv
    pairs: pl.DataFrame  # its rows of comparisons.csv

    @classmethod
    def compare(
        cls, arms: Sequence[Arm], scores: Mapping[str, pl.DataFrame], classes: Sequence[str]
    ) -> "Standings":
        """Rank the arms of one task, and test each pair of them."""
        task, arm_of = arms[0].task, {arm.variant: arm for arm in arms}
        sparse = {name: sparse_scores(table) for name, table in scores.items()}
        tests = {"textfocus": compare_methods(scores), "sparse_textfocus": compare_methods(sparse)}
        ranked = leaderboard(scores, tests["textfocus"])
        described = pl.DataFrame([arm_of[name].columns() for name in ranked["variant"]])
        board = described.hstack(ranked).select(
            *("task", "method", "baseline", *ranked.drop("variant").columns),
            *(pl.col("method").is_in(list(CONTROLS)).alias("control"), "variant", "model"),
        )
        pairs = pl.concat(
            table.select(pl.lit(task).alias("task"), pl.lit(score).alias("score"), pl.all())
            for score, table in tests.items()
        )
        return cls(task, classes, scores, board, pairs)

    @classmethod
    def read(cls, arms: Sequence[Arm], tables: Sequence[pl.DataFrame] = ()) -> list["Standings"]:
        """Each task's standings. With `tables`, the leaderboard and comparisons are those."""
        found = []
        for task in dict.fromkeys(arm.task for arm in arms):
            own = [arm for arm in arms if arm.task == task]
            scores = {arm.variant: schemas.SCORES.read(arm.file) for arm in own}
            classes = schemas.SCORES.notes(own[0].file)["classes"]
            parts = [table.filter(task=task) for table in tables]
            found.append(
                cls(task, classes, scores, *parts) if parts else cls.compare(own, scores, classes)
            )
        return found

    def comparisons(self, score: str = "textfocus") -> pl.DataFrame:
        return self.pairs.filter(score=score)

    def pair(self, variant: str, other: str) -> dict[str, Any] | None:
        return next(iter(self.comparisons().filter(variant=variant, other=other).to_dicts()), None)

    def is_ahead(self, variant: str, other: str) -> bool:
        return bool((pair := self.pair(variant, other)) and pair["ahead"])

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
