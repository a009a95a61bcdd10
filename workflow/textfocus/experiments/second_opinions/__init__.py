from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from textfocus.core.settings import Counts
from textfocus.experiments.base import Experiment, ExperimentSettings
from textfocus.ranking.arms import Arm

# Not `paint`, which puts a single text's tokens in no order.
_CONTROLS = ("random", "lexicon")


class SecondOpinionsSettings(ExperimentSettings):
    texts: Counts = Field(
        20, description="Counted as `mosaics` is. No method takes more than it has mosaics."
    )


class SecondOpinions(Experiment):
    """Whether tests that remove the top tokens rank the methods alike."""

    rule, settings_type = "summarise_opinions", SecondOpinionsSettings
    more_tables, check_name = ("agreement",), "Second opinions"
    has_chart = has_claims = False

    def plan_arms(self) -> Iterator[Arm]:
        for task, texts in self.counts(self.settings.texts).items():
            design = self.plan.add_design(task, "single", size=2, repeats=[(1, "sep")])
            variants = self.plan.runnable_variants(task) | dict.fromkeys(_CONTROLS, texts)
            for variant, most in variants.items():
                yield self.plan.arm(task, variant, min(texts, most), design)

    def explained_texts(self, task: str) -> dict[str, list[Path]]:
        """The files of a task's single texts, and of every method's attributions for them."""
        arms = [arm for arm in self.arms if arm.task == task]
        return {
            "attributions": [file for arm in arms for file in self.plan.attributions(arm.key)],
            "mosaics": self.plan.mosaics(task, arms[0].design, max(arm.mosaics for arm in arms)),
        }

    def inputs(self) -> dict[str, list[Path]]:
        results, tasks = self.plan.results, dict.fromkeys(self.tasks())
        return {
            "measures": [results / f"perturbations/{task}.parquet" for task in tasks],
            "leaderboard": [results / "tables/leaderboard.csv"],
        }
