"""DeepLIFT's rules for two kinds of layer that count as one operation each.

A mixture of experts chooses other experts for the baseline than for the input. So the baseline is
sent to the input's experts, where the usual rules apply. What that changes at the baseline is then
shared out within each token, along the change of its hidden state.

A recomputed layer keeps only its inputs, to save memory, and runs again in the backward pass.
"""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, wrap_torch_function

from textfocus.methods.deeplift.operations import varies
from textfocus.methods.deeplift.pairs import Pair, with_backward, with_multipliers
from textfocus.models.recomputation import with_forwards
from textfocus.models.torch_private import tree_flatten, tree_leaves, tree_map, tree_unflatten


@wrap_torch_function(lambda forward, hidden: (hidden,))
def mixture_of_experts(forward: Callable[[Tensor], Any], hidden: Tensor) -> Any:
    """Run a block's forward pass, which a `TorchFunctionMode` sees as one operation."""
    return forward(hidden)


def mixtures_as_operations(function: Any) -> AbstractContextManager[None]:
    """Mark each block within `function` that has `experts` and takes only hidden states."""
    blocks = [
        block
        for block in (function.modules() if isinstance(function, torch.nn.Module) else ())
        if hasattr(block, "experts") and len(inspect.signature(block.forward).parameters) == 1
    ]
    return with_forwards({block: partial(_as_operation, block.forward) for block in blocks})


def _as_operation(forward: Callable[[Tensor], Any], *args: Tensor, **kwargs: Tensor) -> Any:
    return mixture_of_experts(forward, *args, *kwargs.values())


def mixture_rule(both_passes: Callable[..., Pair], forward: Callable[..., Any], x: Pair) -> Pair:
    """`both_passes(function, x)` applies the other rules. A block may return more than states."""
    choices: list[Tensor] = []

    def with_the_inputs_experts(hidden: Tensor) -> Any:
        with _SameExperts(choices):
            return forward(hidden)

    with_the_inputs_experts(x.value.detach())
    result, rerouted = both_passes(with_the_inputs_experts, x)
    states, at_baseline = tree_leaves(result)[0], tree_leaves(forward(x.baseline))[0]
    jump = tree_leaves(rerouted)[0] - at_baseline
    step = x.value.detach() - x.baseline
    direction = (step / step.square().sum(-1, keepdim=True)).nan_to_num(0, 0, 0)
    # Llama 4's block returns its tokens as one list.
    stand_in = states + jump * (direction * x.value).sum(-1).reshape(*states.shape[:-1], 1)
    whole = with_multipliers(states.detach(), at_baseline, stand_in).value
    return Pair(tree_map(lambda part: whole if part is states else part, result), at_baseline)


class _SameExperts(TorchFunctionMode):
    """Each `topk` chooses as in the first run with this list of choices."""

    def __init__(self, choices: list[Tensor]):
        super().__init__()
        self._choices, self._made = choices, 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.__name__ != "topk":
            return func(*args, **kwargs)
        if self._made == len(self._choices):
            self._choices.append(func(*args, **kwargs).indices)
        chosen, dim = self._choices[self._made], kwargs.get("dim", [*args[2:], -1][0])
        self._made += 1
        return torch.return_types.topk((args[0].gather(dim, chosen), chosen))


def without_graph(layer: Callable[..., Any], *inputs: Tensor) -> Any:
    """Run the layer and keep no graph. Results that depend on the text still need a gradient."""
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
    def backward(*gradients: Tensor) -> tuple[Tensor, ...]:
        pairs = [Pair(value.requires_grad_(), baseline) for value, baseline in fixed]
        results = tree_leaves(both_passes(layer, *pairs).value)
        ends = [pair.value for pair in pairs]
        return torch.autograd.grad([results[p] for p in places], ends, gradients, allow_unused=True)

    fixed = [(x.value.detach().clone(), x.baseline) for x in inputs]
    results = [leaves[place] for place in places]
    joined = with_backward(results, backward, *(x.value for x in inputs))
    for place, result in zip(places, joined, strict=True):
        leaves[place] = result
    return Pair(tree_unflatten(leaves, structure), torch.empty(0))
