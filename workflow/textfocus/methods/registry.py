"""The methods by name. Nothing here imports torch."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from textfocus.core.errors import unknown
from textfocus.methods import options
from textfocus.methods.own import load_own

if TYPE_CHECKING:
    from textfocus.methods.interface import Method


class Entry(NamedTuple):
    title: str
    module: str
    settings: type[options.MethodSettings] = options.MethodSettings
    passes: int = 4  # the usual cost of a mosaic in forward passes, for estimates of the time left
    is_random: bool = False


METHODS = {
    "gradient": Entry("Gradient", "gradients"),
    "gradient_l2": Entry("Gradient L2", "gradients"),
    "gradient_x_activation": Entry("Gradient × activation", "gradients"),
    "integrated_gradients": Entry(
        "Integrated Gradients", "integrated_gradients", options.IntegratedGradientsSettings, 90
    ),
    "deeplift": Entry("DeepLIFT", "deeplift", options.BaselineSettings, 10),
    "deeplift_full": Entry("Full DeepLIFT", "deeplift_full", options.FullDeepLiftSettings, 10),
    "gradient_shap": Entry(
        "GradientSHAP", "gradient_shap", options.GradientShapSettings, 130, True
    ),
    "lime": Entry("LIME", "lime", options.LimeSettings, 260, True),
    "occlusion": Entry("Occlusion", "occlusion", options.ReplacementSettings, 100),
    "kernel_shap": Entry("KernelSHAP", "shapley", options.KernelShapSettings, 2200, True),
    "partition_shap": Entry("PartitionSHAP", "shapley", options.PartitionShapSettings, 500),
    "grammar_shap": Entry("GrammarSHAP", "shapley", options.GrammarShapSettings, 1500, True),
}

# In every ranking. They never see the model, and take no settings.
CONTROLS = {"random": "Random control", "lexicon": "Lexicon control"}

# Not computed here, but read from the user's file.
IMPORTED = "imported"


def is_own(name: str) -> bool:
    return ":" in name


def settings_of(name: str) -> type[options.MethodSettings]:
    if name in METHODS:
        return METHODS[name].settings
    if name == IMPORTED:
        return options.ImportedSettings
    if is_own(name):
        return options.OwnSettings
    raise unknown("method", name, METHODS)


def load_method(name: str) -> "Method":
    """The function of that name in the method's module."""
    if is_own(name):
        return load_own(name)
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return getattr(import_module(f"textfocus.methods.{METHODS[name].module}"), name)
