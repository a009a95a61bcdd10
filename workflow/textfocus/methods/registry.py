"""The methods by name. Nothing here imports torch."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from textfocus.methods import options

if TYPE_CHECKING:
    from textfocus.methods.interface import Method


class Entry(NamedTuple):
    title: str
    module: str
    settings: type[options.MethodSettings] = options.MethodSettings


METHODS = {
    "gradient": Entry("Gradient", "gradients"),
    "gradient_l2": Entry("Gradient L2", "gradients"),
    "gradient_x_activation": Entry("Gradient × activation", "gradients"),
    "integrated_gradients": Entry(
        "Integrated Gradients", "integrated_gradients", options.IntegratedGradientsSettings
    ),
    "deeplift": Entry("DeepLIFT", "deeplift", options.BaselineSettings),
    "gradient_shap": Entry("GradientSHAP", "gradient_shap", options.GradientShapSettings),
    "lime": Entry("LIME", "lime", options.LimeSettings),
}


def load_method(name: str) -> "Method":
    """The function of that name in the method's module."""
    return getattr(import_module(f"textfocus.methods.{METHODS[name].module}"), name)
