"""DeepLIFT through a layer that keeps only its inputs, and runs again in the backward pass."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from textfocus.methods.deeplift.operations import varies
from textfocus.methods.deeplift.rules import Pair


def without_graph(layer: Callable[..., Any], *inputs: Tensor) -> Any:
    """The layer's result, in which what depends on the text still says so, but holds no graph."""
    result = layer(*(x.detach().requires_grad_() for x in inputs))
    leaves, structure = tree_flatten(result)
    marked = [x.detach().requires_grad_().clone() if varies(x) else x for x in leaves]
    return tree_unflatten(marked, structure)


def recomputed_rule(
    both_passes: Callable[..., Pair], layer: Callable[..., Any], *inputs: Pair
) -> Pair:
    """`both_passes(layer, *inputs)` applies the other rules. The baseline's side stays empty."""
    leaves, structure = tree_flatten(without_graph(layer, *(x.value for x in inputs)))
    places = [place for place, leaf in enumerate(leaves) if varies(leaf)]

    @torch.enable_grad()
    def backward(gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        pairs = [Pair(value.requires_grad_(), baseline) for value, baseline in fixed]
        results = tree_leaves(both_passes(layer, *pairs).value)
        ends = [pair.value for pair in pairs]
        return torch.autograd.grad([results[p] for p in places], ends, gradients, allow_unused=True)

    fixed = [(x.value.detach().clone(), x.baseline) for x in inputs]
    results = [leaves[place] for place in places]
    joined = _WithBackward.apply(results, backward, *(x.value for x in inputs))
    for place, result in zip(places, joined, strict=True):
        leaves[place] = result
    return Pair(tree_unflatten(leaves, structure), torch.empty(0))


class _WithBackward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, results: list[Tensor], backward: Any, *inputs: Tensor) -> Any:
        context.own_backward = backward
        return tuple(result.detach() for result in results)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        return None, None, *context.own_backward(gradients)
