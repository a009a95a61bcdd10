"""The workflow's config: the one source of its defaults, validation and schema."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from textfocus.core.errors import unknown
from textfocus.core.settings import Settings, SpecialToken, validated
from textfocus.data.options import ReadOptions
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.experiments.studies.options import Studies
from textfocus.methods.options import ImportedSettings, MethodSettings
from textfocus.methods.registry import CONTROLS, method_settings
from textfocus.shapley.options import GrammarSettings

CONFIG_FORMAT = 1
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]*"


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"{name!r} names a folder: use only letters, digits, '_' and '-'.")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class DataSource(Settings, ReadOptions):
    file: str | None = Field(
        None, description="A labelled file. Within a `dataset`, by default its validation split."
    )
    dataset: str | None = Field(None, description="A data set's id on the Hugging Face hub.")
    revision: str | None = Field(None, description="The data set's branch, tag or commit.")
    bundled: bool = Field(False, description="Use the sample that ships with textfocus.")

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.bundled == (self.file is not None or self.dataset is not None):
            raise ValueError("give `file` or `dataset`, or else `bundled: true`.")
        return self


Data = Annotated[
    DataSource, BeforeValidator(lambda data: {"file": data} if isinstance(data, str) else data)
]


class Design(Settings):
    """How texts are put together into mosaics."""

    size: int = Field(4, ge=2, description="N, the number of texts in a mosaic. It is even.")
    pool: Literal["correct", "wrong"] = Field(
        "correct", description="Use the rows that the model gets right, or those it gets wrong."
    )
    separator: SpecialToken = Field(
        "sep", description="What stands between texts. `sep` is the tokenizer's own separator."
    )

    @field_validator("size")
    @classmethod
    def _check_even(cls, size: int) -> int:
        if size % 2:
            raise ValueError(
                f"half of a mosaic's texts are of its target class, so use {size - 1} or "
                f"{size + 1}, not {size}."
            )
        return size


class Training(Settings):
    data: Data = Field(description="The training rows. Texts of the task's `data` are left out.")
    classes: list[str] = Field(
        [], description="The classes' names, in the order of labels 0, 1, … By default the labels."
    )
    max_rows: int | None = Field(None, ge=2, description="Train on only this many rows.")
    epochs: int = Field(1, ge=1, description="Passes over the rows.")
    learning_rate: float = Field(5e-5, gt=0, description="AdamW's highest rate.")
    batch_size: int = Field(32, ge=1, description="Texts in one step.")


class Task(Settings):
    model: str = Field(description="A classifier's id on the Hugging Face hub, or its folder.")
    revision: str | None = Field(None, description="The model's branch, tag or commit.")
    trust_remote_code: bool = Field(False, description="Run the Python code that the model brings.")
    data: Data = Field(description="The labelled texts. A plain path stands for `file`.")
    fine_tune: Training | None = Field(None, description="Train `model` into a classifier first.")
    labels: dict[str, str] = Field(
        {}, description="Each label of the data with the model's class, where that is unclear."
    )
    min_accuracy: float | None = Field(
        None, ge=0, le=1, description="Stop below this accuracy. By default a little above chance."
    )
    design: Design = Design()
    mosaics: int = Field(100, ge=0, description="How many mosaics to score. 0 skips the ranking.")
    explained_texts: int = Field(4, ge=0, description="How many texts the target `runtime` takes.")

    @field_validator("labels", mode="before")
    @classmethod
    def _spell_out_labels(cls, labels: Any) -> Any:
        if not isinstance(labels, Mapping):
            return labels
        if any(isinstance(name, bool) for pair in labels.items() for name in pair):
            raise ValueError("YAML reads yes, no, true and false as booleans: put them in quotes.")
        return {str(label): str(name) for label, name in labels.items()}


class Hardware(Settings):
    """Where a model runs. It changes no result beyond rounding, so it reruns no job."""

    device: Literal["auto", "cpu", "cuda", "mps"] = Field(
        "auto", description="`auto` takes CUDA, then MPS, then the CPU."
    )
    batch_tokens: int | None = Field(
        None, ge=1, description="Tokens in one batch. By default 1,024 on a CPU, 16,384 on a GPU."
    )


_SAMPLE_TASK = {
    "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "data": {"bundled": True},
    "mosaics": 20,
}
_DEFAULT_METHODS: dict[str, dict[str, Any]] = {
    "gradient": {},
    "gradient_l2": {},
    "gradient_x_activation": {},
    "integrated_gradients": {},
    "deeplift": {},
    "deeplift_full": {},
    "gradient_shap": {"mosaics": 6},
    "lime": {"mosaics": 6},
}


class Config(Hardware):
    format_version: int = Field(CONFIG_FORMAT, ge=1, description="The format of this file.")
    seed: int = Field(0, ge=0, description="Orders the rows, and seeds every random method.")
    results: str = Field("results", pattern=r"^[^{}]+$", description="The folder for all output.")
    mirror: str | None = Field(
        None, description="Take data sets from `<mirror>/<id>/<file>`, not from the hub."
    )
    environment: Literal["cpu", "gpu"] = Field(
        "cpu", description="The conda environment. With `gpu`, model jobs declare `gpu=1`."
    )
    threads: int = Field(2, ge=1, description="Threads for each job that runs a model.")
    shard_size: int = Field(50, ge=1, description="The most mosaics in one attribution job.")
    block_rows: int = Field(
        1000, ge=1, description="Rows in one prediction job, shared evenly among the labels."
    )
    tasks: dict[Name, Task] = Field(
        {"sample": _SAMPLE_TASK},  # type: ignore[dict-item]
        validate_default=True,
        description="Pairs of a model and a data set, by name.",
    )
    methods: dict[Name, SerializeAsAny[MethodSettings]] = Field(
        _DEFAULT_METHODS,  # type: ignore[arg-type]
        validate_default=True,
        description="The methods to rank, by name, each with its settings.",
    )
    experiments: list[str] = Field([], description="Targets that the default target includes.")
    studies: Studies = Studies()
    grammar: GrammarSettings = GrammarSettings()

    @field_validator("experiments")
    @classmethod
    def _check_experiments(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in EXPERIMENTS:
                raise unknown("experiment", name, EXPERIMENTS)
        return names

    @model_validator(mode="after")
    def _check_tasks(self) -> Self:
        if not any(task.mosaics for task in self.tasks.values()):
            raise ValueError("tasks: give at least one of them some `mosaics`.")
        imported = any(isinstance(method, ImportedSettings) for method in self.methods.values())
        if imported and sum(task.mosaics > 0 for task in self.tasks.values()) > 1:
            raise ValueError("methods: a file of attributions belongs to one task. Rank only that.")
        if (trees := self.grammar.sentiment_trees) and trees.task not in self.tasks:
            raise unknown("task in grammar.sentiment_trees", trees.task, self.tasks)
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _check_task_names(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A key may still name a task that is switched off."""
        config = validate(given)
        known = {*config.tasks, *(given.get("tasks", ()) if isinstance(given, dict) else ())}
        named = config.studies.named_tasks() | {
            f"methods.{name}.mosaics": list(method.mosaics)
            for name, method in config.methods.items()
            if isinstance(method.mosaics, dict)
        }
        for key, names in named.items():
            if strange := [name for name in names if name not in known]:
                raise unknown(f"task in {key}", strange[0], config.tasks)
        others = config.studies.randomised_model.other_methods
        for name in others if isinstance(others, dict) else ():
            if name not in config.methods:
                raise unknown("method in studies.randomised_model", name, config.methods)
        return config

    @field_validator("format_version")
    @classmethod
    def _check_format(cls, version: int) -> int:
        if version > CONFIG_FORMAT:
            raise ValueError(f"this release reads formats up to {CONFIG_FORMAT}: upgrade it.")
        return version

    @field_validator("tasks", "methods", mode="before")
    @classmethod
    def _drop_switched_off(cls, entries: Any) -> Any:
        """Snakemake merges mappings, so `false` is how an override removes an entry."""
        if not isinstance(entries, dict):
            return entries
        # `--config` hands nested values over as strings.
        kept = {name: entry for name, entry in entries.items() if str(entry).lower() != "false"}
        if not kept:
            raise ValueError("name at least one.")
        return kept

    @field_validator("methods", mode="before")
    @classmethod
    def _type_methods(cls, entries: Any) -> Any:
        if isinstance(entries, list):
            entries = {str(name): {} for name in entries}
        if not isinstance(entries, dict):
            return entries
        for name in CONTROLS:
            if entries.get(name) not in (None, {}):
                raise ValueError(f"{name} is a control of every ranking. Use another name.")
        return {
            name: entry if str(entry).lower() == "false" else method_settings(name, entry or {})
            for name, entry in entries.items()
            if name not in CONTROLS
        }


def load_config(given: dict[str, Any]) -> Config:
    return validated(Config, given)
