from collections.abc import Iterator

from pydantic import Field

from textfocus.core.settings import Counts
from textfocus.experiments.base import MOSAICS_HELP, Experiment, ExperimentSettings
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm


class SeedsSettings(ExperimentSettings):
    mosaics: Counts = Field(5, description=MOSAICS_HELP)
    count: int = Field(3, ge=2, description="Seeds for each random method.")


class Seeds(Experiment):
    """How far a random method's score moves with its seed."""

    rule, settings_type = "summarise_seeds", SeedsSettings
    needs = ()
    has_chart = has_claims = False

    def plan_arms(self) -> Iterator[Arm]:
        for task, wanted in self.counts(self.settings.mosaics).items():
            for variant, most in self.plan.runnable_variants(task).items():
                usual, count = self.plan.variant(variant), min(wanted, most)
                if usual.method in METHODS and METHODS[usual.method].is_random:
                    for repeat in range(usual.repeat, usual.repeat + self.settings.count):
                        arm = self.plan.arm(task, variant, count, changes={"repeat": repeat})
                        yield arm.labelled(variant, str(repeat))

    def missing_config(self) -> str | None:
        remedy = "rank a random method, such as lime, on a task of `studies.seeds`."
        return None if self.arms else remedy
