"""The experiments by name, in the report's order, and their part of the config."""

from importlib import import_module
from typing import Any

from pydantic import Field, create_model

from textfocus.core.settings import Settings
from textfocus.experiments.base import Experiment

_NAMES = (
    "premise",
    "second_opinions",
    "shortcuts",
    "seeds",
    "baselines",
    "randomised_model",
    "wrong_labels",
    "stability",
    "order",
    "completeness",
    "sensitivity",
    "readings",
    "variance",
    "runtime",
    "phrase_evaluation",
    "claims",  # last, since it judges the others
)

# The folder `wrong_labels` defines the class `WrongLabels`.
EXPERIMENTS: dict[str, type[Experiment]] = {
    name: getattr(import_module(f"{__package__}.{name}"), name.title().replace("_", ""))
    for name in _NAMES
}

_METHOD = "The method that the checks use: an entry of `methods`, or a method's name."
_KEYS: dict[str, Any] = {"method": (str, Field("integrated_gradients", description=_METHOD))} | {
    name: (kind.settings_type, kind.settings_type())
    for name, kind in EXPERIMENTS.items()
    if kind.settings_type
}
Studies: Any = create_model("Studies", __base__=Settings, **_KEYS)
