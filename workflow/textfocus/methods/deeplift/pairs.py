"""A tensor with its counterpart at the baseline, and two ways to give a result its multipliers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Pair(NamedTuple):
    """A tensor of the input's pass, and its counterpart in the baseline's."""

    value: Tensor
    baseline: Tensor

    def fixed(self) -> tuple[Tensor, Tensor]:
        """Return both sides without a gradient."""
        return self.value.detach(), self.baseline

    def widened(self) -> tuple[Tensor, Tensor]:
        """Return `fixed` in float32 at least."""
        kind = torch.promote_types(self.value.dtype, torch.float32)
        return self.value.detach().to(kind), self.baseline.to(kind)


def linear(operation: Callable[..., Tensor], *arguments: Any) -> Pair:
    """A linear operation's gradient is already its multiplier. Arguments may be constants."""
    sides = zip(*(x if isinstance(x, Pair) else (x, x) for x in arguments), strict=True)
    return Pair(*(operation(*side) for side in sides))


def with_multipliers(result: Tensor, at_baseline: Tensor, stand_in: Tensor) -> Pair:
    """Pair the two results, and give the input's the gradient of `stand_in`."""
    return pair_with_backward(Pair(result, at_baseline), lambda gradient: gradient, stand_in)


def pair_with_backward(stock: Pair, backward: Callable[..., Any], *inputs: Tensor) -> Pair:
    """`with_backward` for the one result of a rule. Its baseline needs no gradient."""
    [result] = with_backward([stock.value], backward, *inputs)
    return Pair(result, stock.baseline)


def with_backward(
    results: Sequence[Tensor], backward: Callable[..., Any], *inputs: Tensor
) -> tuple[Tensor, ...]:
    """Return `results` with a backward pass that maps their gradients to those of `inputs`.

    It spares a stand-in's forward pass, so the rules that take most of the time use it.
    """
    return _WithBackward.apply(list(results), backward, *inputs)


class _WithBackward(torch.autograd.Function):
    """The list hides the results from autograd, which would forbid changing a view in place."""

    @staticmethod
    def forward(context: Any, results: list[Tensor], backward: Any, *inputs: Tensor) -> Any:
        context.own_backward = backward
        return tuple(result.detach() for result in results)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        found = context.own_backward(*gradients)
        return None, None, *([found] if isinstance(found, Tensor) else found)
