"""Find, among a run's tasks and arms, those that stand for the papers' own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textfocus.experiments.claims.verdicts import Claim, Range
from textfocus.experiments.studies.arms import Arm
from textfocus.pipeline.config import Task
from textfocus.stats.statistics import NO_INTERVAL, Interval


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
        """`measure` takes the arms as its arguments."""
        measured = measure(*self.arms) if self.arms else NO_INTERVAL
        model = "; ".join(dict.fromkeys(arm.model for arm in self.arms)) or None
        return Claim(
            f"TextFocus, {source}", claim, paper, agrees, measured, model, self.unlike, why
        )

    def beside(self, other: "Finding") -> "Finding":
        if self.arms and other.arms:
            return Finding(self.arms + other.arms, self.unlike or other.unlike)
        return other if self.arms else self


@dataclass(frozen=True)
class Evidence:
    tasks: Mapping[str, Task]
    arms: Mapping[str, Sequence[Arm]]  # for the ranking, and for each study that has run

    def find(self, study: str, setup: Setup, method: str | None = None) -> Finding:
        """A study's arms on the paper's data set: all of them, or those of one method."""
        if study not in self.arms:
            return Finding([], f"Not run: see the target {study}.")
        arms = [
            arm
            for arm in self.arms[study]
            if self.tasks[arm.task].data.dataset == setup.dataset and method in (None, arm.method)
        ]
        if not arms:
            return Finding([], f"Not run: the config does not have it on {setup.title}.")
        arms = [arm for arm in arms if arm.task == arms[0].task]
        return Finding(arms, self._unlike(self.tasks[arms[0].task], setup))

    def ranked(self, setup: Setup, method: str) -> Finding:
        """One arm of the ranking: that with the paper's baseline, if there is one."""
        arms, unlike = self.find("ranking", setup, method)
        arms = sorted(arms, key=lambda arm: _unlike_method(arm, method) is not None)[:1]
        return Finding(arms, unlike or _unlike_method(arms[0], method))

    def checked(self, study: str, setup: Setup) -> Finding:
        """The arms of a check, which the paper makes with Integrated Gradients."""
        arms, unlike = self.find(study, setup)
        return Finding(arms, unlike or _unlike_method(arms[0], "integrated_gradients"))

    @staticmethod
    def _unlike(task: Task, setup: Setup) -> str | None:
        if task.fine_tune or task.model.removeprefix("distilbert/") != setup.model:
            return "Another model than the paper's."
        if "train" in (task.data.file or ""):
            return "Training rows, where the paper names held-out ones."
        design = task.design
        if (design.size, design.pool, design.separator) != (setup.size, "correct", "sep"):
            return "Another mosaic design than the paper's."
        return None


def _unlike_method(arm: Arm, method: str) -> str | None:
    alike = (arm.method, arm.baseline, arm.randomised) == (
        method,
        PAPER_BASELINES.get(method),
        False,
    )
    return None if alike else "Another method or baseline than the paper's."
