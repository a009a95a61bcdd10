"""The products of frozen linear layers, by oneDNN on x86 CPUs.

torch gives float32 products to MKL, which leaves a quarter of an AMD core idle. oneDNN is quickest
on a copy of the weights in its own layout.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, functional
from torch.overrides import handle_torch_function, has_torch_function_unary

from textfocus.models.torch_private import has_onednn_product, onednn_layout, onednn_product

# Smaller products gain nothing.
_FEWEST_ROWS, _FEWEST_WEIGHTS = 64, 100_000
# A copy takes as long as it saves on about so many rows.
_ROWS_BEFORE_COPYING = 1500


class _Matrix:
    """A weight, or its transpose, as one side of many products."""

    def __init__(self, weight: Tensor, kind: torch.dtype):
        self._plain, self._kind, self._rows = weight, kind, 0
        self._copy: Tensor | None = None

    def times(self, hidden: Tensor, bias: Tensor | None) -> Tensor:
        self._rows += hidden.numel() // hidden.shape[-1]
        if self._copy is None and self._rows > _ROWS_BEFORE_COPYING:
            self._copy = onednn_layout(self._plain.to(self._kind))
        weight = self._plain.to(self._kind) if self._copy is None else self._copy
        bias = None if bias is None else bias.to(self._kind)
        return onednn_product(hidden.to(self._kind), weight, bias)


# By the weight's address, whether it is transposed, and the type. Each keeps its weight alive.
_Matrices = dict[tuple[int, bool, torch.dtype], _Matrix]
_MATRICES: ContextVar[_Matrices | None] = ContextVar("matrices", default=None)


@contextmanager
def fast_products() -> Iterator[None]:
    """Lets `project` use oneDNN within the block, where the weights must not change.

    Their copies are dropped at its end, so that none goes stale.
    """
    token = _MATRICES.set({} if (outer := _MATRICES.get()) is None else outer)
    try:
        yield
    finally:
        _MATRICES.reset(token)


def project(layer: Linear, hidden: Tensor) -> Tensor:
    """`layer(hidden)`, and quicker within `fast_products`."""
    weight, rows = layer.weight, hidden.numel() // layer.in_features
    is_large = rows >= _FEWEST_ROWS and weight.numel() >= _FEWEST_WEIGHTS
    if (
        is_large
        and _MATRICES.get() is not None
        and weight.is_cpu
        and has_onednn_product(_type_for(weight))
    ):
        return linear(hidden, weight, layer.bias)
    return layer(hidden)


def linear(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """One operation under torch's own name, as DeepLIFT's rules must see it."""
    if has_torch_function_unary(hidden):
        return handle_torch_function(linear, (hidden,), hidden, weight, bias)
    return _Product.apply(hidden, weight, bias, _MATRICES.get())


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, hidden: Tensor, weight: Tensor, bias: Tensor | None, matrices: _Matrices
    ) -> Tensor:
        context.weight, context.matrices = weight, matrices
        return _multiply(hidden, weight, bias, matrices, transposed=False)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None, None, None]:
        found = _multiply(slopes, context.weight, None, context.matrices, transposed=True)
        return found, None, None, None


def _multiply(
    hidden: Tensor, weight: Tensor, bias: Tensor | None, matrices: _Matrices, transposed: bool
) -> Tensor:
    kind = _type_for(hidden)
    if not has_onednn_product(kind):
        return functional.linear(hidden, weight.T if transposed else weight, bias)
    matrix = _Matrix(weight.T if transposed else weight, kind)
    return matrices.setdefault((weight.data_ptr(), transposed, kind), matrix).times(hidden, bias)


def _type_for(hidden: Tensor) -> torch.dtype:
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else hidden.dtype
