"""DeepLIFT's rules, as operations on a value and its counterpart at the baseline.

Each gives the usual result, but its gradient is the multiplier that carries the whole change of
its arguments to the change of its result.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

# Below this relative change, the slope Δy/Δx is mostly rounding error.
_SMALLEST_STEP = 1e-5


class Pair(NamedTuple):
    value: torch.Tensor
    baseline: torch.Tensor


def _apply(operation: Callable[..., torch.Tensor], *pairs: Pair) -> Pair:
    """For linear operations, whose gradient is already their multiplier."""
    return Pair(*(operation(*side) for side in zip(*pairs, strict=True)))


class _WithSlope(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, _: torch.Tensor, result: torch.Tensor, slope: torch.Tensor) -> Any:
        context.save_for_backward(slope)
        return result.clone()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return gradients[0] * context.saved_tensors[0], None, None


def rescale(function: Callable[[torch.Tensor], torch.Tensor], x: Pair) -> Pair:
    """An elementwise function takes the slope Δy/Δx, or its derivative where Δx vanishes."""
    point = x.value.detach().requires_grad_()
    result, at_baseline = function(point), function(x.baseline)
    [derivative] = torch.autograd.grad(result.sum(), point)
    result, step = result.detach(), point.detach() - x.baseline
    moved = step.abs() > _SMALLEST_STEP * point.detach().abs()
    slope = torch.where(moved, (result - at_baseline) / step, derivative)
    return Pair(_WithSlope.apply(x.value, result, slope), at_baseline)


def product(operation: Callable[..., torch.Tensor], a: Pair, b: Pair) -> Pair:
    """For any bilinear operation, Δ(ab) = mean(a) Δb + mean(b) Δa: its gradient at the midpoint."""
    midway = operation(*(x.value + (x.baseline - x.value.detach()) / 2 for x in (a, b)))
    result = operation(a.value.detach(), b.value.detach())
    return Pair(result + (midway - midway.detach()), operation(a.baseline, b.baseline))


def quotient(a: Pair, b: Pair) -> Pair:
    return product(torch.mul, a, rescale(torch.reciprocal, b))


def softmax(x: Pair, dim: int = -1, _stacklevel: int = 0, dtype: torch.dtype | None = None) -> Pair:
    kind = dtype or x.value.dtype
    # One shift serves both passes, and their largest scores can lie far apart.
    wide = torch.float32 if x.value.is_mps else torch.float64
    shift = torch.maximum(x.value.detach(), x.baseline).amax(dim, keepdim=True)
    x = _apply(lambda scores: scores.to(wide) - shift, x)
    total = _apply(lambda terms: terms.sum(dim, keepdim=True), rescale(torch.exp, x))
    weights = rescale(torch.exp, _apply(torch.sub, x, rescale(torch.log, total)))
    return _apply(lambda shares: shares.to(kind), weights)


def layer_norm(
    x: Pair,
    normalized_shape: Sequence[int],
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    eps: float = 1e-5,
) -> Pair:
    dims = list(range(-len(normalized_shape), 0))
    x = _apply(lambda values: values - values.mean(dims, keepdim=True), x)
    variance = _apply(
        lambda squares: squares.mean(dims, keepdim=True) + eps, product(torch.mul, x, x)
    )
    scale, offset = 1 if weight is None else weight, 0 if bias is None else bias
    normal = product(torch.mul, x, rescale(torch.rsqrt, variance))
    return _apply(lambda values: values * scale + offset, normal)


def attention(
    query: Pair,
    key: Pair,
    value: Pair,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Pair:
    """It takes the arguments of torch's `scaled_dot_product_attention`."""
    if enable_gqa:
        copies = query.value.shape[-3] // key.value.shape[-3]
        key, value = (_apply(lambda x: x.repeat_interleave(copies, -3), p) for p in (key, value))
    factor = query.value.shape[-1] ** -0.5 if scale is None else scale
    scores = product(lambda q, k: q @ k.mT * factor, query, key)
    if is_causal:
        attn_mask = torch.ones_like(scores.baseline, dtype=torch.bool).tril()
    if attn_mask is not None:
        bias = torch.where(attn_mask, 0, -torch.inf) if attn_mask.dtype == torch.bool else attn_mask
        scores = _apply(lambda unmasked: unmasked + bias, scores)
    return product(torch.matmul, softmax(scores), value)
