from collections.abc import Iterator
from itertools import product
from typing import Literal, get_args

from pydantic import Field, field_validator

from textfocus.core.settings import Counts, SpecialToken
from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm

BaselineMethod = Literal["integrated_gradients", "deeplift", "gradient_shap"]


class BaselinesSettings(MosaicCounts):
    methods: list[BaselineMethod] = Field(
        list(get_args(BaselineMethod)), min_length=1, description="The methods to sweep."
    )
    tokens: list[SpecialToken] = Field(
        list(get_args(SpecialToken)), min_length=2, description="The candidates."
    )

    @field_validator("mosaics")
    @classmethod
    def _check_halves(cls, counts: Counts) -> Counts:
        if min(counts.values() if isinstance(counts, dict) else [counts], default=2) < 2:
            raise ValueError("half of them choose and half confirm, so give at least 2.")
        return counts


class Baselines(Experiment):
    """Which special token is the best baseline for each method that needs one."""

    rule, settings_type, more_tables = "sweep_baselines", BaselinesSettings, ("best_baselines",)
    needs = ("classes", "baselines")

    def plan_arms(self) -> Iterator[Arm]:
        for task, count in self.counts(self.settings.mosaics).items():
            for method, token in product(self.settings.methods, self.settings.tokens):
                variant = self.plan.variant_of(method)
                arm = self.plan.arm(task, variant, count, changes={"baseline": token})
                yield arm.labelled(METHODS[method].title, token.upper())
