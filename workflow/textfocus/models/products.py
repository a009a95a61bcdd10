"""The products of frozen linear layers, by oneDNN on x86 CPUs.

torch gives float32 products to MKL, which leaves up to a quarter of an AMD core idle.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, functional
from torch.overrides import handle_torch_function, has_torch_function_unary

from textfocus.models.torch_private import has_onednn_product, onednn_product

# Smaller products gain nothing.
_FEWEST_ROWS, _FEWEST_WEIGHTS = 64, 100_000
_IS_ALLOWED = ContextVar("fast_products", default=False)


@contextmanager
def fast_products() -> Iterator[None]:
    """Lets `project` use oneDNN within the block, so that no hook or second derivative sees it."""
    token = _IS_ALLOWED.set(True)
    try:
        yield
    finally:
        _IS_ALLOWED.reset(token)


def project(layer: Linear, hidden: Tensor) -> Tensor:
    """`layer(hidden)`, and quicker within `fast_products`."""
    if _IS_ALLOWED.get() and layer.weight.is_cpu and layer.weight.numel() >= _FEWEST_WEIGHTS:
        return linear(hidden, layer.weight, layer.bias)
    return layer(hidden)


def linear(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """One operation under torch's own name, whatever its size, as DeepLIFT's rules must see it."""
    if has_torch_function_unary(hidden):
        return handle_torch_function(linear, (hidden,), hidden, weight, bias)
    return _Product.apply(hidden, weight, bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return _multiply(hidden, weight, bias)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None, None]:
        return _multiply(slopes, context.weight.T, None), None, None


def _multiply(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else hidden.dtype
    hidden, weight, bias = hidden.to(kind), weight.to(kind), None if bias is None else bias.to(kind)
    is_quicker = hidden.shape[:-1].numel() >= _FEWEST_ROWS and has_onednn_product(kind)
    return (onednn_product if is_quicker else functional.linear)(hidden, weight, bias)
