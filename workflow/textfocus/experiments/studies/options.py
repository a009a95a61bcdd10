"""Each study's settings. The defaults are small enough for two cores."""

from typing import Literal, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from textfocus.core.settings import Counts, Settings, SpecialToken

BaselineMethod = Literal["integrated_gradients", "deeplift", "gradient_shap"]

SHORTCUT_KINDS = ("token", "pair")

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


class RandomisedModel(Study):
    other_methods: NonNegativeInt | dict[str, PositiveInt] = Field(
        5, description="Mosaics for the other ranked methods: a number, or one for each of some."
    )


class Seeds(Settings):
    mosaics: Counts = Field(5, description=_MOSAICS)
    count: int = Field(3, ge=2, description="Seeds for each random method.")


class SecondOpinions(Settings):
    texts: Counts = Field(
        20, description="Counted as `mosaics` is. No method takes more than it has mosaics."
    )


class Shortcuts(Settings):
    task: str | None = Field(None, description="Whose rows to train on. By default the first task.")
    model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="The pretrained model to fine-tune."
    )
    rows: int = Field(4000, ge=1, description="The most rows to train on.")
    share: float = Field(0.5, gt=0, le=1, description="The share of them with the shortcut.")
    epochs: int = Field(1, ge=1, description="Passes over the rows.")
    learning_rate: float = Field(3e-4, gt=0, description="AdamW's highest rate.")
    texts: int = Field(20, ge=1, le=200, description="Planted texts that each method explains.")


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
    randomised_model: RandomisedModel = RandomisedModel()
    wrong_labels: Study = Study()
    stability: Stability = Stability()
    order: Study = Study()
    completeness: Completeness = Completeness()
    sensitivity: Sensitivity = Sensitivity()
    variance: Variance = Variance()
    premise: Study = Study()
    seeds: Seeds = Seeds()
    second_opinions: SecondOpinions = SecondOpinions()
    shortcuts: Shortcuts = Shortcuts()

    def named_tasks(self) -> dict[str, list[str]]:
        """The keys that name tasks, each with those names."""
        given = {
            f"studies.{name}.{key}": value
            for name, study in self
            if isinstance(study, Settings)
            for key, value in study
            if key != "other_methods"
        }
        named = {key: list(value) for key, value in given.items() if isinstance(value, dict)}
        named["studies.sensitivity.training_tasks"] += self.sensitivity.training_tasks.values()
        return named | {"studies.shortcuts.task": list(filter(None, [self.shortcuts.task]))}
