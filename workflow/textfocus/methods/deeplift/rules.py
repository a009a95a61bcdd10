"""DeepLIFT's rules, as operations on a value and its counterpart at the baseline.

Each gives the usual result, but its gradient is the multiplier that carries the whole change of
its arguments to the change of its result. The rules take the arguments of torch's functions.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from textfocus.methods.deeplift.pairs import Pair, linear, pair_with_backward, with_multipliers

# Below this relative change, the slope Δy/Δx is mostly rounding error.
_SMALLEST_STEP = 1e-5
# A vector this much shorter than its counterpart in the other pass counts as zero.
_NEGLIGIBLE = 1e-4


def rescale(function: Callable[[Tensor], Tensor], x: Pair) -> Pair:
    """An elementwise function takes the slope Δy/Δx, or its derivative where Δx vanishes."""
    at_baseline = function(x.baseline)
    point = x.value.detach().expand_as(at_baseline).requires_grad_()
    result = function(point)
    [derivative] = torch.autograd.grad(result, point, torch.ones_like(result))
    result, step = result.detach(), point.detach() - x.baseline
    # With numbers for a mask, since `where` takes a CPU as long as a dozen products.
    moved = step.abs().gt_(point.detach().abs().mul_(_SMALLEST_STEP))
    secant = (result - at_baseline).div_(step).nan_to_num_(0, 0, 0)
    slope = derivative.nan_to_num_(0, 0, 0).lerp_(secant, moved)
    return pair_with_backward(Pair(result, at_baseline), slope.mul, x.value)


def quadratic(operation: Callable[..., Tensor], *arguments: Any) -> Pair:
    """An operation of degree two takes its gradient midway: Δ(ab) = mean(a) Δb + mean(b) Δa."""
    pairs = [x if isinstance(x, Pair) else Pair(x, x) for x in arguments]
    midway = operation(*(x.value + (x.baseline - x.value.detach()) / 2 for x in pairs))
    result, at_baseline = linear(operation, *(Pair(*x.fixed()) for x in pairs))
    return with_multipliers(result, at_baseline, midway)


def multiply(a: Pair, b: Pair) -> Pair:
    """The elementwise product: `quadratic`, unless a vector that is zero in one pass is scaled."""
    vector, scale = (b, a) if a.value.shape[-1:] == (1,) else (a, b)
    if scale.value.shape[-1:] != (1,) or vector.value.shape[-1:] == (1,):
        return quadratic(torch.mul, a, b)
    (v, v0), (s, s0) = vector.fixed(), scale.fixed()
    mean_scale, share = _mean_scale(s, s0, *(side.abs().amax(-1, True) for side in (v, v0)))
    stand_in = vector.value * mean_scale + scale.value * ((1 - share) * v + share * v0)
    return with_multipliers(v * s, v0 * s0, stand_in)


def _mean_scale(s: Tensor, s0: Tensor, size: Tensor, size0: Tensor) -> tuple[Tensor, Tensor]:
    """Return the multiplier of a vector with these scales and sizes, and the input's share in it.

    A normalisation scales a zero vector by 1/√ε. The mean of the two scales would magnify the
    multipliers some hundredfold in each layer, so the other pass's scale is taken instead.
    """
    from_zero, to_zero = size0 <= _NEGLIGIBLE * size, size <= _NEGLIGIBLE * size0
    share = (1 + from_zero.to(size) - to_zero.to(size)) / 2
    return (share * s + (1 - share) * s0).masked_fill(from_zero & to_zero, 0), share


def divide(a: Pair, b: Pair) -> Pair:
    return multiply(a, rescale(torch.reciprocal, b))


def solve_triangular(
    a: Pair, b: Pair, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Pair:
    """From AX = B, the product's rule gives ΔX = mean(A)⁻¹ (ΔB − ΔA mean(X))."""
    solve = partial(
        torch.linalg.solve_triangular, upper=upper, left=left, unitriangular=unitriangular
    )
    result, at_baseline = linear(solve, Pair(*a.fixed()), Pair(*b.fixed()))
    read = a.value.triu(int(unitriangular)) if upper else a.value.tril(-int(unitriangular))
    mean = (result + at_baseline) / 2
    rest = b.value - (read @ mean if left else mean @ read)
    return with_multipliers(result, at_baseline, solve((a.value.detach() + a.baseline) / 2, rest))


def glu(x: Pair, dim: int = -1) -> Pair:
    halves = zip(x.value.chunk(2, dim), x.baseline.chunk(2, dim), strict=True)
    values, gates = (Pair(*half) for half in halves)
    return multiply(values, rescale(torch.sigmoid, gates))


def largest(x: Pair, dim: int, keepdim: bool = False) -> Pair:
    """The change of a maximum lies between those of the two passes' winners, which share it."""
    (top, winner), (top0, winner0) = (side.max(dim, keepdim=True) for side in x.fixed())
    lead = top - x.value.detach().gather(dim, winner0)
    lead0 = top0 - x.baseline.gather(dim, winner)
    share = (lead / (lead + lead0)).nan_to_num(0.5)
    stand_in = share * x.value.gather(dim, winner) + (1 - share) * x.value.gather(dim, winner0)
    result = with_multipliers(top, top0, stand_in)
    return result if keepdim else linear(torch.squeeze, result, dim)


def rms_norm(
    x: Pair, normalized_shape: Sequence[int], weight: Any = None, eps: float | None = None
) -> Pair:
    eps = torch.finfo(x.value.dtype).eps if eps is None else eps
    stock = linear(functional.rms_norm, Pair(*x.fixed()), normalized_shape, weight, eps)
    return _scaled_to_unit(x, stock, normalized_shape, weight, eps)


def layer_norm(
    x: Pair,
    normalized_shape: Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Pair:
    dims = list(range(-len(normalized_shape), 0))
    stock = linear(functional.layer_norm, Pair(*x.fixed()), normalized_shape, weight, bias, eps)
    centred = linear(lambda values: values - values.mean(dims, True), x)
    return _scaled_to_unit(centred, stock, normalized_shape, weight, eps)


def _scaled_to_unit(x: Pair, stock: Pair, shape: Sequence[int], weight: Any, eps: float) -> Pair:
    """Give `stock` the multipliers of weight × x / √(mean(x²) + eps), by the rules of its steps."""
    dims, count = list(range(-len(shape), 0)), prod(shape)
    v, v0 = x.widened()
    size, size0 = (torch.linalg.vector_norm(side, 2, dims, True) for side in (v, v0))
    s, s0 = ((length.square() / count + eps).rsqrt() for length in (size, size0))
    mean_scale, share = _mean_scale(s, s0, size, size0)
    mean_vector = torch.lerp(v, v0, share)
    # The slope of rsqrt between the two mean squares, times their multipliers.
    to_scale = (v + v0).mul_(-(s * s0 / (s + s0)) * s * s0 / count)

    def backward(gradient: Tensor) -> Tensor:
        gradient = gradient if weight is None else gradient * weight
        of_scale = (gradient * mean_vector).sum(dims, True)
        return (gradient * mean_scale).addcmul_(to_scale, of_scale)

    return pair_with_backward(stock, backward, x.value)


def vector_norm(x: Pair, ord: float = 2, dim: Any = None, keepdim: bool = False) -> Pair:
    total = linear(lambda powers: powers.sum(dim, keepdim), rescale(lambda v: v.abs() ** ord, x))
    return rescale(lambda v: v ** (1 / ord), total)


def normalize(x: Pair, p: float = 2, dim: int = 1, eps: float = 1e-12, out: None = None) -> Pair:
    total = linear(lambda powers: powers.sum(dim, True), rescale(lambda v: v.abs() ** p, x))
    return multiply(x, rescale(lambda v: 1 / (v ** (1 / p)).clamp_min(eps), total))
