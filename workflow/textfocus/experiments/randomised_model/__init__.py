from collections.abc import Iterator

from pydantic import Field, NonNegativeInt, PositiveInt

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm


class RandomisedModelSettings(MosaicCounts):
    other_methods: NonNegativeInt | dict[str, PositiveInt] = Field(
        5, description="Mosaics for the other ranked methods: a number, or one for each of some."
    )

    def named_tasks(self) -> dict[str, list[str]]:
        return {"mosaics": super().named_tasks().get("mosaics", [])}

    def named_methods(self) -> list[str]:
        return list(self.other_methods) if isinstance(self.other_methods, dict) else []


class RandomisedModel(Experiment):
    """Whether the score falls to chance once the model's weights are random."""

    rule, settings_type = "compare_randomised_model", RandomisedModelSettings
    needs = ()
    check_name = "Randomised model"
    checks_faithfulness = True

    def plan_arms(self) -> Iterator[Arm]:
        plan, others = self.plan, self.settings.other_methods
        for task, checked_count in self.counts(self.settings.mosaics).items():
            ranked = plan.runnable_variants(task)
            # The usual method of the checks is the paper's, which was chosen for classifiers.
            is_checked = "classes" in plan.task(task).offers or plan.checked in ranked
            counts = {plan.checked: checked_count} if is_checked else {}
            for variant, most in ranked.items():
                wanted = others.get(variant, 0) if isinstance(others, dict) else others
                if wanted and not plan.variant(variant).randomise_model:
                    counts.setdefault(variant, min(wanted, most))
            for variant, count in counts.items():
                method = plan.variant(variant).method
                title = METHODS[method].title if variant.split(".")[0] == method else variant
                for setting, randomise in (("trained", False), ("randomised", True)):
                    arm = plan.arm(task, variant, count, changes={"randomise_model": randomise})
                    yield arm.labelled(title, setting)
