"""One task's methods: their scores, and how each pair compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from textfocus.ranking import schemas
from textfocus.ranking.arms import EVERY_CONTROL, Arm
from textfocus.ranking.focus import CHANCE
from textfocus.ranking.leaderboard import leaderboard
from textfocus.ranking.names import parts_of, with_titles
from textfocus.stats.comparison import compare_methods
from textfocus.stats.mosaic_means import score_interval

SCORES = ("textfocus", "sparse_textfocus", "word_test", "painted_share")


@dataclass(frozen=True)
class Standings:
    task: str
    classes: Sequence[str]
    scores: Mapping[str, pl.DataFrame]  # by variant
    board: pl.DataFrame  # its rows of leaderboard.csv
    pairs: pl.DataFrame  # its rows of comparisons.csv

    @classmethod
    def compare(
        cls,
        arms: Sequence[Arm],
        scores: Mapping[str, pl.DataFrame],
        classes: Sequence[str],
        chance: float = CHANCE,
    ) -> "Standings":
        """Rank the arms of one task, and test each pair. `scores` hold the word test too."""
        task, arm_of = arms[0].task, {arm.variant: arm for arm in arms}
        # Paint is perfect on TextFocus by construction, and would take tier 1 from every method.
        unpainted = {name: one for name, one in scores.items() if arm_of[name].method != "paint"}
        tests = {
            score: compare_methods(scores if score == "word_test" else unpainted, score)
            for score in SCORES
        }
        ranked = leaderboard(
            scores, tests["textfocus" if tests["textfocus"].height else "word_test"]
        )
        described = pl.DataFrame([arm_of[name].columns() for name in ranked["variant"]])
        board = described.hstack(ranked).select(
            *("task", "method", "baseline", *ranked.drop("variant").columns),
            *(pl.col("method").is_in(list(EVERY_CONTROL)).alias("control"), "variant", "model"),
            chance=pl.when(pl.col("textfocus").count() > 0).then(chance),
        )
        pairs = pl.concat(
            table.select(pl.lit(task).alias("task"), pl.lit(score).alias("score"), pl.all())
            for score, table in tests.items()
        )
        return cls(task, classes, scores, board, pairs)

    @classmethod
    def read(cls, arms: Sequence[Arm], board: pl.DataFrame, pairs: pl.DataFrame) -> "Standings":
        """The standings of these arms' task, from their stored scores and a run's tables."""
        task, classes = arms[0].task, schemas.SCORES.notes(arms[0].file)["classes"]
        scores = {arm.variant: schemas.SCORES.read(arm.file) for arm in arms}
        return cls(task, classes, scores, board.filter(task=task), pairs.filter(task=task))

    @cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The board's rows in its order, by variant, each with its `title`."""
        return {row["variant"]: row for row in with_titles(self.board).to_dicts()}

    @property
    def has_textfocus(self) -> bool:
        """Whether there are mosaics. Pairs and single texts have only the word test."""
        return self.board["textfocus"].count() > 0

    @property
    def has_questions(self) -> bool:
        """Whether the methods trace answers to sentences, as the overlap control shows."""
        return "overlap" in self.board["method"]

    @property
    def parts(self) -> tuple[str, str]:
        return parts_of(self.has_questions)

    def pair(self, variant: str, other: str, score: str = "textfocus") -> dict[str, Any] | None:
        """The first's lead over the other, unless they share too few mosaics."""
        return self._pair_rows.get((score, variant, other))

    def is_ahead(self, variant: str, other: str, score: str = "textfocus") -> bool:
        return bool((pair := self.pair(variant, other, score)) and pair["ahead"])

    @cached_property
    def _pair_rows(self) -> dict[tuple[str, str, str], dict[str, Any]]:
        return {(row["score"], row["variant"], row["other"]): row for row in self.pairs.to_dicts()}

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
