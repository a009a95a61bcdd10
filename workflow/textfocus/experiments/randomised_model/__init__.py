from collections.abc import Iterator

from pydantic import Field, NonNegativeInt, PositiveInt

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm
from textfocus.ranking.tasks import EVERY_KIND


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
    kinds = EVERY_KIND
    check_name = "Randomised model"
    checks_faithfulness = True

    def plan_arms(self) -> Iterator[Arm]:
        plan, others = self.plan, self.settings.other_methods
        for task, checked_count in plan.counts_by_task(self.settings.mosaics, self.kinds).items():
            ranked, kind = plan.runnable_variants(task), plan.task(task).kind
            # The usual method of the checks is the paper's, which was chosen for classifiers.
            is_checked = kind != "questions" or plan.checked in ranked
            is_checked &= plan.can_run(plan.variant(plan.checked).method, kind)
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
