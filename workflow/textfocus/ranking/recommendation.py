"""A whole ranking in memory, from mosaics to the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.methods.options import MethodSettings
from textfocus.methods.registry import CONTROLS
from textfocus.methods.stream import Method
from textfocus.models.base import Model
from textfocus.ranking.arms import MAIN_DESIGN, Arm
from textfocus.ranking.attributions import examples_of, run_method
from textfocus.ranking.controls import attribute_control
from textfocus.ranking.focus import score_attributions
from textfocus.ranking.in_memory import Built
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.wording import judge
from textfocus.ranking.word_test import remove_words, with_word_test


@dataclass(frozen=True, repr=False)
class Recommendation:
    """Which method to use, and why. Printing it gives its `sentences`."""

    method: str | None  # None if no method qualifies
    leaderboard: pl.DataFrame  # a row for each method and control, best first
    sentences: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def recommend(
    model: Model,
    built: Built,
    methods: Mapping[str, tuple[Method, MethodSettings]],
    masks: int,
    seed: int,
) -> Recommendation:
    """`methods` are by name. `masks` are the word test's, for each mosaic and way of removing."""
    mosaics, notes, classified = built
    attributions = {
        name: run_method(method, model, mosaics, settings, seed, name)
        for name, (method, settings) in methods.items()
    } | {name: attribute_control(name, mosaics, classified, seed) for name in CONTROLS}
    examples = list(zip(mosaics["mosaic"], examples_of(mosaics), strict=True))
    removals = remove_words(model, examples, masks, seed)
    scores = {
        name: with_word_test(score_attributions(table, mosaics), [table], removals)
        for name, table in attributions.items()
    }
    shared: dict[str, Any] = {"task": "", "model": "", "design": MAIN_DESIGN, "file": Path()}
    arms = [
        Arm(variant=name, method=name, mosaics=table["mosaic"].n_unique(), **shared)
        for name, table in scores.items()
    ]
    standings = Standings.compare(arms, scores, notes["classes"])
    verdict = judge(standings, {})
    return Recommendation(
        verdict["best"] and verdict["best"]["variant"],
        standings.board.drop("task", "model", "baseline", "variant"),
        [*verdict["sentences"], *notes.get("design_notes", [])],
    )
