from collections.abc import Iterator

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.ranking.arms import MAIN_DESIGN, Arm


class SensitivitySettings(MosaicCounts):
    lasso: list[PositiveFloat] = Field([0.01, 0.03], description="Other strengths for LIME.")
    noise: list[NonNegativeFloat] = Field([0, 20], description="Other noises for GradientSHAP.")
    samples: list[PositiveInt] = Field([5], description="Other caps on GradientSHAP's samples.")
    training_tasks: dict[str, str] = Field(
        {}, description="For a task, another one with the same model on its training split."
    )
    split_mosaics: PositiveInt = Field(10, description="Mosaics from each of those splits.")

    def named_tasks(self) -> dict[str, list[str]]:
        both = [*self.training_tasks, *self.training_tasks.values()]
        return super().named_tasks() | {"training_tasks": both}


class Sensitivity(Experiment):
    """How far the scores depend on choices that the TextFocus paper leaves open."""

    rule, settings_type, has_claims = "compare_sensitivity", SensitivitySettings, False

    def plan_arms(self) -> list[Arm]:
        return [*self._splits(), *self._method_choices()]

    def _splits(self) -> Iterator[Arm]:
        plan = self.plan
        for task, training in self.settings.training_tasks.items():
            if {task, training} <= set(plan.config.tasks):
                matched = plan.add_design(training, f"lengths-of-{task}", lengths_of=task)
                for setting, name, design in (
                    ("held out", task, MAIN_DESIGN),
                    ("training", training, MAIN_DESIGN),
                    ("training, matched for length", training, matched),
                ):
                    arm = plan.arm(name, plan.checked, self.settings.split_mosaics, design)
                    yield arm.labelled("Split", setting, paired=False)

    def _method_choices(self) -> Iterator[Arm]:
        for task, count in self.counts(self.settings.mosaics).items():
            for group, method, key, values in (
                ("LIME's lasso", "lime", "lasso", self.settings.lasso),
                ("GradientSHAP's noise", "gradient_shap", "noise", self.settings.noise),
                ("GradientSHAP's samples", "gradient_shap", "max_samples", self.settings.samples),
            ):
                variant = self.plan.variant_of(method)
                usual = getattr(self.plan.variant(variant), key)
                for value in dict.fromkeys([usual, *values] if values else []):
                    arm = self.plan.arm(task, variant, count, changes={key: value})
                    yield arm.labelled(group, f"{value:g}")
