"""The workflow's config: the one source of its defaults, validation and schema."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from textfocus.audits.options import AuditSettings
from textfocus.core.errors import unknown
from textfocus.core.settings import validated
from textfocus.experiments.phrases import GrammarSettings
from textfocus.experiments.registry import EXPERIMENTS, Studies
from textfocus.methods.options import ImportedSettings, MethodSettings
from textfocus.methods.registry import method_settings, settings_of, with_format_1_defaults
from textfocus.tasks.model_files import Hardware
from textfocus.tasks.registry import CONTROLS
from textfocus.tasks.settings import TaskSettings

CONFIG_FORMAT = 2
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]*"


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"{name!r} names a folder: use only letters, digits, '_' and '-'.")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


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
    relative_to: str = Field(
        ".",
        exclude=True,
        description="The folder from which the paths of your own files count. `results` does not.",
    )
    mirror: str | None = Field(
        None, description="Take data sets from `<mirror>/<id>/<file>`, not from the hub."
    )
    environment: Literal["cpu", "gpu"] = Field(
        "cpu", description="The conda environment. With `gpu`, model jobs declare `gpu=1`."
    )
    shard_size: int = Field(50, ge=1, description="The most mosaics in one attribution job.")
    block_rows: int = Field(
        1000, ge=1, description="Rows in one prediction job, shared evenly among the labels."
    )
    lexicon_rows: int = Field(
        1000, ge=1, description="Rows that the lexicon control counts, shared likewise."
    )
    word_test_masks: int = Field(
        10, ge=4, description="The word test's masks for each mosaic and way of removing words."
    )
    tasks: dict[Name, TaskSettings] = Field(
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
    # Kept out of `run.json`, so that an audit's settings outdate nothing of a run.
    audit: AuditSettings = Field(AuditSettings(), exclude=True)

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

    @model_validator(mode="after")
    def _check_audit(self) -> Self:
        if self.audit.task not in (None, *self.tasks):
            raise unknown("task in audit.task", self.audit.task, self.tasks)
        if self.audit.method and self.audit.method not in self.methods:
            settings_of(self.audit.method)  # which refuses an unknown one
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _check_task_names(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A key may still name a task that is switched off."""
        config = validate(given)
        known = {*config.tasks, *(given.get("tasks", ()) if isinstance(given, dict) else ())}
        studies = {name: one for name, one in config.studies if name != "method"}
        named = {
            f"studies.{name}.{key}": tasks
            for name, study in studies.items()
            for key, tasks in study.named_tasks().items()
        } | {
            f"methods.{name}.mosaics": list(method.mosaics)
            for name, method in config.methods.items()
            if isinstance(method.mosaics, dict)
        }
        for key, names in named.items():
            if strange := [name for name in names if name not in known]:
                raise unknown(f"task in {key}", strange[0], config.tasks)
        for name, study in studies.items():
            if strange := [one for one in study.named_methods() if one not in config.methods]:
                raise unknown(f"method in studies.{name}", strange[0], config.methods)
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
    def _type_methods(cls, entries: Any, info: ValidationInfo) -> Any:
        if isinstance(entries, list):
            entries = {str(name): {} for name in entries}
        if not isinstance(entries, dict):
            return entries
        typed: dict[str, Any] = {}
        for name, entry in entries.items():
            if str(entry).lower() == "false":
                typed[name] = entry
            elif entry or name not in CONTROLS:
                if isinstance(entry := entry or {}, dict) and info.data.get("format_version") == 1:
                    entry = with_format_1_defaults(name, entry)
                # Every ranking has the controls, so their names are taken.
                typed[f"{name}_own" if name in CONTROLS else name] = method_settings(name, entry)
        return typed


def load_config(given: dict[str, Any]) -> Config:
    return validated(Config, given)
