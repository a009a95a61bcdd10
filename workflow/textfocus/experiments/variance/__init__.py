from typing import Any

from pydantic import Field, PositiveInt

from textfocus.experiments.base import Experiment, ExperimentSettings


class VarianceSettings(ExperimentSettings):
    mosaics: int = Field(1000, ge=2, description="Synthetic mosaics for each mean length.")
    size: int = Field(4, ge=2, multiple_of=2, description="Texts in a mosaic.")
    mean_lengths: list[PositiveInt] = Field(
        [5, 10, 20, 40, 70, 100, 200, 300], min_length=3, description="The values of λ, in tokens."
    )


class Variance(Experiment):
    """How the spread of a random method's score falls as texts get longer."""

    rule, settings_type = "simulate_variance", VarianceSettings

    def arguments(self) -> dict[str, Any]:
        return {"settings": self.settings, "seed": self.plan.config.seed}

    def missing_config(self) -> None:
        return None
