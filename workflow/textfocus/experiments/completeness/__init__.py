from collections.abc import Iterator

from pydantic import Field

from textfocus.core.settings import Counts
from textfocus.experiments.base import Experiment, ExperimentSettings
from textfocus.methods.options import BaselineSettings
from textfocus.ranking.arms import Arm

STRICT = "no absolute tolerance"


class CompletenessSettings(ExperimentSettings):
    captum_mosaics: Counts = Field(
        2, description="Mosaics on which Captum's Integrated Gradients runs beside ours."
    )
    strict_mosaics: Counts = Field(
        {}, description="Mosaics on which ours runs with no absolute tolerance, as in the paper."
    )


class Completeness(Experiment):
    """How often attributions add up to the change in output, and at what cost."""

    rule, settings_type = "check_completeness", CompletenessSettings

    def plan_arms(self) -> Iterator[Arm]:
        for arm in self.plan.ranking:
            has_baseline = isinstance(self.plan.variant(arm.variant), BaselineSettings)
            if has_baseline and self.applies_to(self.plan.task(arm.task)):
                yield arm.labelled("Ranking", arm.variant)
        variant = self.plan.variant_of("integrated_gradients")
        for task, count in self.counts(self.settings.captum_mosaics).items():
            for name in ("adaptive", "captum"):
                arm = self.plan.arm(task, variant, count, changes={"implementation": name})
                yield arm.labelled("Implementation", name)
        for task, count in self.counts(self.settings.strict_mosaics).items():
            arm = self.plan.arm(task, variant, count, changes={"absolute_tolerance": 0.0})
            yield arm.labelled("Stopping rule", STRICT)
