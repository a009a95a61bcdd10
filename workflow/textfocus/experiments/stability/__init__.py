from collections.abc import Iterator
from itertools import product

from pydantic import Field, field_validator

from textfocus.core.settings import Counts, SpecialToken
from textfocus.experiments.base import Experiment, ExperimentSettings
from textfocus.ranking.arms import Arm


class StabilitySettings(ExperimentSettings):
    texts: Counts = Field(5, description="Texts to repeat. It is counted as `mosaics` is.")
    sizes: list[int] = Field([2, 4], min_length=1, description="How often a text is repeated.")
    separators: list[SpecialToken] = Field(
        ["sep", "pad"], min_length=1, description="What stands between the copies."
    )
    persistence: float = Field(0.9, gt=0, lt=1, description="Rank-biased overlap's p.")

    @field_validator("sizes")
    @classmethod
    def _check_sizes(cls, sizes: list[int]) -> list[int]:
        if min(sizes) < 2:
            raise ValueError("copies are compared in pairs, so use sizes of 2 or more.")
        return sizes


class Stability(Experiment):
    """Whether a sentence's tokens keep their ranking wherever it stands in a mosaic."""

    rule, settings_type = "summarise_stability", StabilitySettings
    needs = ("classes", "baselines")

    def plan_arms(self) -> Iterator[Arm]:
        plan, sizes = self.plan, sorted(self.settings.sizes)
        repeats = list(product(sizes, self.settings.separators))
        for task, texts in self.counts(self.settings.texts).items():
            name = plan.add_design(
                task, "repeated", size=sizes[-1], separator="sep", repeats=repeats
            )
            arm = plan.arm(task, plan.checked, texts * len(repeats), name)
            yield arm.model_copy(update={"file": plan.results / f"stability/{arm.key}.parquet"})
