"""Take gradients through a model's own layers, where its owner has swapped them for kernels.

The `kernels` library and its like replace a layer's `forward` by compiled code. Most of that has
no backward pass, so gradients silently skip the layer, and DeepLIFT's rules can see into none of
it. The layer's class still has the same computation in torch's operations.
"""

import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from types import MethodType
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import Module

from textfocus.core.errors import TextFocusError
from textfocus.models.base import Subject
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.recomputation import with_forwards
from textfocus.models.torch_private import tree_leaves

# A kernel may differ from its class by this share of the result, or by two roundings if more.
_TOLERANCE = 1e-4


def layers_with_kernels(subjects: Sequence[Subject]) -> list[Module]:
    """Return the layers with a replaced `forward` that gives their class's results on all subjects.

    A replacement that computes something else is part of the user's model, and so must stay, as
    must one that was patched into the class itself. Either is refused if it passes no gradient on.
    """
    embedded = cast(Sequence[EmbeddedSubject], subjects)
    layers = _within(embedded[0].runner.model)
    replaced = {layer: layer.forward for layer in layers if _is_replaced(layer)}
    differing = set[Module]()

    def compare(layer: Module, *args: Any, **kwargs: Any) -> Any:
        try:
            expected = type(layer).forward(layer, *args, **kwargs)
        except Exception:  # it may take other arguments, or find its weights offloaded
            expected = None
        found = replaced[layer](*args, **kwargs)
        if _agree(_tensors(found), _tensors(expected)):
            return expected
        if _has_gradient(expected) and not _has_gradient(found):
            raise _no_gradient(layer)
        differing.add(layer)
        return found

    patched = list(filter(_has_patched_class, layers))
    with (
        with_forwards({layer: MethodType(compare, layer) for layer in replaced}),
        ExitStack() as hooks,
    ):
        for layer in patched:
            hooks.enter_context(layer.register_forward_hook(_check_gradient, with_kwargs=True))
        for subject in embedded if replaced or patched else ():
            subject.forward(subject.embed().requires_grad_())
    return [layer for layer in replaced if layer not in differing]


def without_kernels(layers: Sequence[Module]) -> AbstractContextManager[None]:
    """Let these layers run their class's `forward` for the while."""
    return with_forwards({layer: MethodType(type(layer).forward, layer) for layer in layers})


def _within(model: Module) -> list[Module]:
    """Return all its layers. A kernel for a function is a layer too, which torch does not list."""
    dicts = (x for layer in model.modules() for x in vars(layer).values() if isinstance(x, dict))
    return [x for held in dicts for x in held.values() if isinstance(x, Module)]


def _is_replaced(layer: Module) -> bool:
    """A wrapper around the class's own `forward`, such as accelerate's, is no replacement."""
    if "forward" not in vars(layer):
        return False
    innermost = inspect.unwrap(layer.forward)
    return getattr(innermost, "__func__", innermost) is not inspect.unwrap(type(layer).forward)


def _has_patched_class(layer: Module) -> bool:
    """Tell whether its class's `forward` was written outside that class's and its bases' files."""
    forward = inspect.unwrap(inspect.getattr_static(type(layer), "forward"))
    return forward.__module__ not in {base.__module__ for base in type(layer).__mro__}


def _check_gradient(layer: Module, args: Any, kwargs: Any, result: Any) -> None:
    """Refuse a layer that turns hidden states into others of their shape without a gradient."""
    shapes = {x.shape for x in _tensors((args, kwargs)) if x.requires_grad}
    if not _has_gradient(result) and any(x.shape in shapes for x in _tensors(result)):
        raise _no_gradient(layer)


def _no_gradient(layer: Module) -> TextFocusError:
    return TextFocusError(
        f"this model's {type(layer).__name__} runs replaced code that has no gradient. "
        "Load the model without its kernels, or use a method such as occlusion."
    )


def _tensors(result: Any) -> list[Tensor]:
    return [x for x in tree_leaves(result) if isinstance(x, Tensor) and x.is_floating_point()]


def _has_gradient(result: Any) -> bool:
    return any(x.requires_grad for x in _tensors(result))


def _agree(found: Sequence[Tensor], expected: Sequence[Tensor]) -> bool:
    def is_close(a: Tensor, b: Tensor) -> bool:
        share = max(_TOLERANCE, 2 * torch.finfo(b.dtype).eps)
        return bool((a.to(b) - b).float().norm() <= share * b.float().norm())

    same_shapes = [x.shape for x in found] == [x.shape for x in expected]
    return bool(found) and same_shapes and all(map(is_close, found, expected))
