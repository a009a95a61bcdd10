"""A paper's claim, the rule that judges it, and the arms of a run that stand for the paper's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from textfocus.core.tables import read_table
from textfocus.ranking.arms import Arm
from textfocus.stats.intervals import FEWEST_SAMPLES, NO_INTERVAL, Interval
from textfocus.tasks.settings import TaskSettings

Range = tuple[float, float]

ABOVE_ZERO, BELOW_ZERO = (0, inf), (-inf, 0)
BELOW_ONE = (-inf, 1)
# How far a measurement may lie from a stated score, and from one that a paper calls "around".
STATED, AROUND = 0.025, 0.05


def near(value: float, margin: float) -> Range:
    return value - margin, value + margin


def verdict(measured: Interval, agrees: Range) -> str:
    """Say whether the measured interval lies within `agrees`, the range that bears a claim out."""
    if measured.low is None or measured.high is None or measured.samples < FEWEST_SAMPLES:
        return "too few samples to say"
    if measured.high < agrees[0] or measured.low > agrees[1]:
        return "differs"
    inside = agrees[0] < measured.low and measured.high < agrees[1]
    return "reproduced" if inside else "too few samples to say"


class Claim(NamedTuple):
    source: str  # the paper, and the place in it
    claim: str
    paper: str
    agrees: Range
    measured: Interval
    model: str | None = None
    unlike: str | None = None  # how the run's set-up is not the paper's, if it is not
    why: str | None = None  # what explains a difference, and where the evidence is

    def row(self) -> dict[str, Any]:
        outcome = "not comparable" if self.unlike else verdict(self.measured, self.agrees)
        low, high = (float(edge) if abs(edge) < inf else None for edge in self.agrees)
        return {
            "claim": self.claim,
            "paper": self.paper,
            **self.measured.columns("measured", "ci"),
            "samples": self.measured.samples,
            "verdict": outcome,
            "agrees_from": low,
            "agrees_to": high,
            "source": self.source,
            "model": self.model,
            "note": self.unlike or (self.why if outcome == "differs" else None),
        }


class Setup(NamedTuple):
    title: str
    dataset: str
    model: str
    size: int  # N


SST2 = Setup("SST-2", "stanfordnlp/sst2", "distilbert-base-uncased-finetuned-sst-2-english", 4)
IMDB = Setup("IMDB", "stanfordnlp/imdb", "lvwerra/distilbert-imdb", 2)
EMOTION = Setup(
    "Emotion", "dair-ai/emotion", "sabre-code/distilbert-base-uncased-finetuned-emotion", 4
)
PAPER_BASELINES = {"integrated_gradients": "unk", "deeplift": "mask", "gradient_shap": "mask"}


class Finding(NamedTuple):
    """The arms behind a claim, and whether they can be compared with the paper."""

    arms: list[Arm]
    unlike: str | None

    def claim(
        self,
        source: str,
        claim: str,
        paper: str,
        agrees: Range,
        measure: Callable[..., Interval],
        why: str | None = None,
    ) -> Claim:
        """Make a claim of the TextFocus paper, and measure it by calling `measure(*self.arms)`."""
        measured = measure(*self.arms) if self.arms else NO_INTERVAL
        model = "; ".join(dict.fromkeys(arm.model for arm in self.arms)) or None
        return Claim(
            f"TextFocus, {source}", claim, paper, agrees, measured, model, self.unlike, why
        )

    def beside(self, other: "Finding") -> "Finding":
        """Join two findings, for a claim that compares them. If one lacks arms, return that one."""
        if self.arms and other.arms:
            return Finding(self.arms + other.arms, self.unlike or other.unlike)
        return other if self.arms else self


@dataclass(frozen=True)
class Evidence:
    tasks: Mapping[str, TaskSettings]
    arms: Mapping[str, Sequence[Arm]]  # for the ranking, and for each experiment that has run
    files: Sequence[Path] = ()  # of those experiments

    def table(self, name: str) -> pl.DataFrame | None:
        return next((read_table(path) for path in self.files if path.name == f"{name}.csv"), None)

    def find(self, experiment: str, setup: Setup, method: str | None = None) -> Finding:
        """Return an experiment's arms on the paper's data set: all, or those of one method."""
        if experiment not in self.arms:
            return Finding([], f"Not run: see the target {experiment}.")
        arms = [
            arm
            for arm in self.arms[experiment]
            if self.tasks[arm.task].data.dataset == setup.dataset and method in (None, arm.method)
        ]
        if not arms:
            return Finding([], f"Not run: the config does not have it on {setup.title}.")
        arms = [arm for arm in arms if arm.task == arms[0].task]
        return Finding(arms, self._unlike(self.tasks[arms[0].task], setup))

    def ranked(self, setup: Setup, method: str) -> Finding:
        """Return one arm of the ranking for a method, preferably that with the paper's baseline."""
        arms, unlike = self.find("ranking", setup, method)
        arms = sorted(arms, key=lambda arm: _unlike_method(arm, method) is not None)[:1]
        return Finding(arms, unlike or _unlike_method(arms[0], method))

    def checked(self, experiment: str, setup: Setup) -> Finding:
        """Return the arms of a check, which is like the paper's only with Integrated Gradients."""
        arms, unlike = self.find(experiment, setup)
        return Finding(arms, unlike or _unlike_method(arms[0], "integrated_gradients"))

    @staticmethod
    def _unlike(task: TaskSettings, setup: Setup) -> str | None:
        if task.fine_tune or task.model.removeprefix("distilbert/") != setup.model:
            return "Another model than the paper's."
        if "train" in (task.data.file or ""):
            return "Training rows, where the paper names held-out ones."
        design = task.design
        if (design.size, design.pool, design.separator) != (setup.size, "correct", "sep"):
            return "Another mosaic design than the paper's."
        return None


def _unlike_method(arm: Arm, method: str) -> str | None:
    is_named = (arm.method, arm.baseline) == (method, PAPER_BASELINES.get(method))
    alike = is_named and not arm.randomised
    return None if alike else "Another method or baseline than the paper's."
