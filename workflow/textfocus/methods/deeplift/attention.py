"""DeepLIFT's rules for the softmax, and for the attention that is built on it."""

from math import prod
from typing import Any

import torch
from torch import Tensor

from textfocus.methods.deeplift.pairs import Pair, linear, pair_with_backward

_SCORES_AT_ONCE = 2**18


def log_softmax(x: Pair, dim: int = -1, _stacklevel: int = 0, dtype: Any = None) -> Pair:
    """x − log Σ exp x, with the slopes of exp and of log multiplied before they are evaluated."""
    logs, _, shares = _normalised(x, dim)
    return pair_with_backward(logs, lambda g: _less_shares(g, shares, dim), x.value)


def softmax(x: Pair, dim: int = -1, _stacklevel: int = 0, dtype: Any = None) -> Pair:
    """The rule of exp after that of `log_softmax`."""
    logs, weights, shares = _normalised(x, dim)
    slopes = _exp_slope(*logs).mul_(torch.maximum(*weights))
    weights = linear(torch.Tensor.to, weights, dtype or x.value.dtype)
    return pair_with_backward(weights, lambda g: _less_shares(g * slopes, shares, dim), x.value)


def _normalised(x: Pair, dim: int) -> tuple[Pair, Pair, Tensor]:
    """Return the log-softmax, the softmax, and each score's multiplier for log Σ exp x."""
    scores = Pair(*x.widened())
    logs = linear(torch.log_softmax, scores, dim)
    weights = linear(torch.exp, logs)
    # log Σ exp x is the top score less its log-softmax. Like terms go first, for their rounding.
    tops, top_logs = (linear(torch.amax, side, dim, True) for side in (scores, logs))
    rise = torch.sub(*tops) - torch.sub(*top_logs)
    of_totals = _exp_slope(rise, torch.zeros_like(rise))
    larger = torch.maximum(
        weights.value * (rise.clamp(max=0).exp() / of_totals),
        weights.baseline * (rise.clamp(min=0).neg().exp() / of_totals),
    )
    return logs, weights, larger.mul_(_exp_slope(*scores))


def _less_shares(gradient: Tensor, shares: Tensor, dim: int) -> Tensor:
    return torch.addcmul(gradient, shares, gradient.sum(dim, True), value=-1)


def _exp_slope(a: Tensor, b: Tensor) -> Tensor:
    """(eᵃ − eᵇ) / (a − b), as a share of the larger power, so that it cannot overflow."""
    gap = (a - b).abs_().neg_()
    return gap.expm1().div_(gap).nan_to_num_(1)


def _matmul(a: Pair, b: Pair) -> Pair:
    """The rule `quadratic` for two batches of matrices."""
    stock = linear(torch.matmul, Pair(*a.fixed()), Pair(*b.fixed()))
    mean_a, mean_b = (torch.lerp(*x.fixed(), 0.5).to(stock.value.dtype) for x in (a, b))
    return pair_with_backward(stock, lambda g: (g @ mean_b.mT, mean_a.mT @ g), a.value, b.value)


def attention(
    query: Pair | Tensor,
    key: Pair | Tensor,
    value: Pair | Tensor,
    attn_mask: Pair | Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Pair:
    """torch's `scaled_dot_product_attention`, written out."""
    q, k, v = (x if isinstance(x, Pair) else Pair(x, x) for x in (query, key, value))
    if enable_gqa:
        copies = q.value.shape[-3] // k.value.shape[-3]
        k, v = (linear(torch.repeat_interleave, x, copies, -3) for x in (k, v))
    q = linear(torch.mul, q, q.value.shape[-1] ** -0.5 if scale is None else scale)
    shape = (q.value.shape[-2], k.value.shape[-2])
    if is_causal:
        attn_mask = torch.ones(shape, dtype=torch.bool, device=q.value.device).tril()
    if isinstance(attn_mask, Tensor) and attn_mask.dtype == torch.bool:
        # Finite, since padding on the left may see no token at all.
        attn_mask = ~attn_mask * q.value.new_tensor(torch.finfo(q.value.dtype).min / 2)
    leading = torch.broadcast_shapes(*(x.value.shape[:-2] for x in (q, k, v)))

    def attend(heads: slice) -> Pair:
        def of_heads(x: Pair | Tensor) -> Pair:
            return linear(lambda t: t.expand(*leading, *t.shape[-2:])[..., heads, :, :], x)

        scores = _matmul(of_heads(q), linear(torch.transpose, of_heads(k), -1, -2))
        if attn_mask is not None:
            scores = linear(torch.add, scores, of_heads(attn_mask))
        return _matmul(softmax(scores), of_heads(v))

    # The softmax's rule makes many tensors of the scores' size, so a long text's heads take turns.
    step = max(1, _SCORES_AT_ONCE // (prod(leading[:-1]) * prod(shape)))
    parts = [attend(slice(first, first + step)) for first in range(0, leading[-1], step)]
    return linear(lambda *results: torch.cat(results, -3), *parts)
