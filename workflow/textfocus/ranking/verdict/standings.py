"""One task's methods: their scores, and how each pair compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.leaderboard import leaderboard
from textfocus.ranking.names import with_titles
from textfocus.stats.comparison import compare_methods
from textfocus.stats.mosaic_means import score_interval
from textfocus.tasks.base import Notes
from textfocus.tasks.registry import task_of_notes
from textfocus.tasks.wording import Wording

SCORES = ("textfocus", "sparse_textfocus", "word_test", "painted_share")


@dataclass(frozen=True)
class Standings:
    """The leaderboard and the paired tests of one task, from which its verdict follows."""

    task: str
    notes: Notes  # of its mosaics. They name its kind and its classes
    scores: Mapping[str, pl.DataFrame]  # by variant
    board: pl.DataFrame  # its rows of leaderboard.csv
    pairs: pl.DataFrame  # its rows of comparisons.csv

    @classmethod
    def compare(
        cls,
        arms: Sequence[Arm],
        scores: Mapping[str, pl.DataFrame],
        notes: Notes,
    ) -> "Standings":
        """Rank the arms of one task, and test each pair. `scores` hold the word test too."""
        task, arm_of = arms[0].task, {arm.variant: arm for arm in arms}
        kind = task_of_notes(notes)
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
            *(pl.col("method").is_in(list(kind.controls)).alias("control"), "variant", "model"),
            chance=pl.when(pl.col("textfocus").count() > 0).then(kind.chance(notes)),
        )
        pairs = pl.concat(
            table.select(pl.lit(task).alias("task"), pl.lit(score).alias("score"), pl.all())
            for score, table in tests.items()
        )
        return cls(task, notes, scores, board, pairs)

    @classmethod
    def read(cls, arms: Sequence[Arm], board: pl.DataFrame, pairs: pl.DataFrame) -> "Standings":
        """The standings of these arms' task, from their stored scores and a run's tables."""
        task, notes = arms[0].task, schemas.SCORES.notes(arms[0].file)
        scores = {arm.variant: schemas.SCORES.read(arm.file) for arm in arms}
        return cls(task, notes, scores, board.filter(task=task), pairs.filter(task=task))

    @cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The board's rows in its order, by variant, each with its `title`."""
        return {row["variant"]: row for row in with_titles(self.board).to_dicts()}

    @property
    def has_textfocus(self) -> bool:
        """Whether there are mosaics. Pairs and single texts have only the word test."""
        return self.board["textfocus"].count() > 0

    @cached_property
    def wording(self) -> Wording:
        return task_of_notes(self.notes).wording

    def pair(self, variant: str, other: str, score: str = "textfocus") -> dict[str, Any] | None:
        """The row of comparisons.csv for these two, or None if they share too few mosaics."""
        return self._pair_rows.get((score, variant, other))

    def is_ahead(self, variant: str, other: str, score: str = "textfocus") -> bool:
        """Whether the first leads the other significantly, after the correction for all pairs."""
        return bool((pair := self.pair(variant, other, score)) and pair["ahead"])

    @cached_property
    def _pair_rows(self) -> dict[tuple[str, str, str], dict[str, Any]]:
        return {(row["score"], row["variant"], row["other"]): row for row in self.pairs.to_dicts()}

    def by_class(self) -> pl.DataFrame:
        """Each method's TextFocus score for each explained class: class_scores.csv."""
        rows = [
            {
                "task": self.task,
                "variant": variant,
                "class": self.notes["classes"][part["target"][0]],
                "mosaics": part.height,
                **score_interval(part).columns("textfocus", "ci"),
            }
            for variant in self.board["variant"]
            for part in self.scores[variant].sort("target", "mosaic").partition_by("target")
        ]
        return pl.DataFrame(rows, infer_schema_length=None)
