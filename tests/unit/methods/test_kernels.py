"""Gradient methods on a model whose layers were swapped for kernels, as `kernelize` does it."""

from functools import partial, update_wrapper
from types import MethodType

import numpy as np
import pytest
import torch
from transformers.models.llama import modeling_llama

import textfocus
from random_generators import random_generator
from textfocus.methods.registry import METHODS
from tiny_models import random_model, values

WITH_GRADIENTS = [name for name, entry in METHODS.items() if entry.needs == "gradients"]
SMALL = {"gradient_shap": {"max_samples": 4}, "integrated_gradients": {"max_nodes": 9}}


def as_kernel(layer, scale=1):
    """The same result, written into a tensor of which autograd knows nothing."""

    def kernel(self, *inputs):
        with torch.no_grad():
            return scale * type(self).forward(self, *inputs)

    layer.forward = MethodType(kernel, layer)


def norms(model):
    return [layer for layer in model.modules() if isinstance(layer, modeling_llama.LlamaRMSNorm)]


def explained(parts, method="deeplift_full"):
    asked = {"question": "Why?", "answer": "oak"} if parts[0].can_generate() else {}
    settings = SMALL.get(method, {})
    return values(textfocus.explain(parts, "a dull film", method, unit="word", **asked, **settings))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("build", [random_model, random_generator])
@pytest.mark.parametrize("method", WITH_GRADIENTS)
def test_kernels_without_a_backward_pass_change_no_value(build, method):
    parts = build("llama")
    expected = explained(parts, method)
    for layer in norms(parts[0])[:-1]:
        as_kernel(layer)
    kernels = [layer.forward for layer in norms(parts[0])]
    assert explained(parts, method) == pytest.approx(expected, rel=1e-3, abs=1e-5)
    assert [layer.forward for layer in norms(parts[0])] == kernels


class HeldInADict(torch.nn.Module):
    """The `kernels` library makes a layer of a function, and keeps it where torch does not look."""

    def __init__(self, layer):
        super().__init__()
        self.functions = {"activation": layer}

    def forward(self, hidden):
        return self.functions["activation"](hidden)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_nor_does_a_kernel_for_a_function_or_one_under_a_wrapper():
    parts = random_model("llama")
    expected, mlp = explained(parts), parts[0].model.layers[0].mlp
    as_kernel(mlp.act_fn)
    mlp.act_fn = HeldInADict(mlp.act_fn)
    as_kernel(norm := norms(parts[0])[0])
    norm.forward = update_wrapper(partial(norm.forward), norm.forward)
    assert explained(parts) == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_layer_that_its_owner_changed_is_explained_as_changed():
    patched, reweighted = random_model("llama"), random_model("llama")
    stock, norm = explained(patched), norms(patched[0])[0]
    norm.forward = lambda hidden: 2 * type(norm).forward(norm, hidden)
    norms(reweighted[0])[0].weight.data *= 2
    assert explained(patched) == pytest.approx(explained(reweighted), rel=1e-3, abs=1e-5)
    assert not np.allclose(explained(patched), stock, atol=1e-3)


@pytest.mark.parametrize("method", ["deeplift_full", "gradient_x_activation"])
def test_a_changed_layer_without_a_gradient_is_refused(method):
    parts = random_model("llama")
    as_kernel(norm := norms(parts[0])[0], scale=2)
    kernel = norm.forward
    with pytest.raises(textfocus.TextFocusError, match="LlamaRMSNorm runs replaced code"):
        explained(parts, method)
    assert norm.forward is kernel


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["integrated_gradients", "gradient_x_activation"])
def test_a_kernel_in_a_layers_class_is_refused_only_if_it_has_no_gradient(method, monkeypatch):
    parts, kind = random_model("llama"), modeling_llama.LlamaRMSNorm
    expected, stock = explained(parts, method), kind.forward
    monkeypatch.setattr(kind, "forward", lambda self, x: stock(self, x))
    assert explained(parts, method) == pytest.approx(expected)
    monkeypatch.setattr(kind, "forward", lambda self, x: stock(self, x.detach()))
    with pytest.raises(textfocus.TextFocusError, match="LlamaRMSNorm runs replaced code"):
        explained(parts, method)
