"""Each study's settings. The defaults are small enough for two cores."""

from typing import Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from textfocus.settings import Counts, Settings, SpecialToken

BaselineMethod = Literal["integrated_gradients", "deeplift", "gradient_shap"]

_MOSAICS = "Mosaics for each variant: a number for every ranked task, or one for each of some."


class Study(Settings):
    mosaics: Counts = Field(10, description=_MOSAICS)


class Baselines(Study):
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


class Stability(Settings):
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


class Completeness(Settings):
    captum_mosaics: Counts = Field(
        2, description="Mosaics on which Captum's Integrated Gradients runs beside ours."
    )


class Sensitivity(Study):
    lasso: list[PositiveFloat] = Field([0.01, 0.03], description="Other strengths for LIME.")
    noise: list[NonNegativeFloat] = Field([0, 20], description="Other noises for GradientSHAP.")
    samples: list[PositiveInt] = Field([5], description="Other caps on GradientSHAP's samples.")
    training_tasks: dict[str, str] = Field(
        {}, description="For a task, another one with the same model on its training split."
    )
    split_mosaics: PositiveInt = Field(10, description="Mosaics from each of those splits.")


class Variance(Settings):
    mosaics: int = Field(1000, ge=2, description="Synthetic mosaics for each mean length.")
    size: int = Field(4, ge=2, multiple_of=2, description="Texts in a mosaic.")
    mean_lengths: list[PositiveInt] = Field(
        [5, 10, 20, 40, 70, 100, 200, 300], min_length=3, description="The values of λ, in tokens."
    )


class Studies(Settings):
    method: str = Field(
        "integrated_gradients",
        description="The method that the checks use: an entry of `methods`, or a method's name.",
    )
    baselines: Baselines = Baselines()
    randomised_model: Study = Study()
    wrong_labels: Study = Study()
    stability: Stability = Stability()
    order: Study = Study()
    completeness: Completeness = Completeness()
    sensitivity: Sensitivity = Sensitivity()
    variance: Variance = Variance()

    def named_tasks(self) -> dict[str, list[str]]:
        """The keys that name tasks, each with those names."""
        given = {
            f"studies.{name}.{key}": value
            for name, study in self
            if isinstance(study, Settings)
            for key, value in study
        }
        named = {key: list(value) for key, value in given.items() if isinstance(value, dict)}
        named["studies.sensitivity.training_tasks"] += self.sensitivity.training_tasks.values()
        return named
