"""DeepLIFT for any function that is written in torch's operations.

A pass on the baseline records the arguments of each nonlinear operation. A pass on the input
meets the same operations in the same order, and swaps each for its rule.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from textfocus.core.errors import TextFocusError
from textfocus.methods.deeplift.layers import (
    mixture_rule,
    mixtures_as_operations,
    recomputed_rule,
    without_graph,
)
from textfocus.methods.deeplift.operations import Call, varies
from textfocus.methods.deeplift.pairs import Pair
from textfocus.models.torch_private import tree_leaves, tree_map_only

# Their results may differ between the passes, and say nothing of the values.
_ABOUT_MEMORY = {"stride", "is_contiguous", "data_ptr", "empty_like", "new_empty"}
_ABOUT_SIZE = {"size", "len", "numel"}
# As multiples of the outputs' size: the largest value, and the largest gap that rounding explains.
_LARGEST_VALUE, _ROUNDING, _HALF_ROUNDING = 100, 1e-3, 0.1
# A further gap that is accepted, as a share of the values' summed magnitudes.
_LARGEST_GAP = 0.02
_REMEDY = "Use integrated_gradients or occlusion, which need no rules."


class SharedBaselines(NamedTuple):
    """Several rows of a batch have one baseline, which then goes through the model only once."""

    function: Callable[[Tensor], Tensor]  # for the batch of distinct baselines
    size: int
    of_row: Tensor  # each row's place in that batch

    def for_each_row(self, recorded: Tensor, like: Tensor) -> Tensor:
        """Spread a tensor of the baselines' pass to the shape of its twin in the rows' pass."""
        sizes = enumerate(zip(recorded.shape, like.shape, strict=False))
        dim = next((dim for dim, (size, wanted) in sizes if size != wanted), None)
        if dim is None or recorded.shape[dim] % self.size:
            return recorded
        # The rows may have been merged with the next dimension, such as the tokens or the heads.
        by_baseline = recorded.unflatten(dim, (self.size, -1))
        return by_baseline.index_select(dim, self.of_row).flatten(dim, dim + 1)


@torch.enable_grad()
def contributions(
    function: Callable[[Tensor], Tensor],
    point: Tensor,
    baseline: Tensor,
    shared: SharedBaselines | None = None,
    choose: Callable[[Tensor], Tensor] | None = None,
    is_half: bool = False,
) -> tuple[Tensor, Tensor]:
    """Share out the change of each output of `function`, from `baseline` to `point`.

    Both are batches, whose rows the function keeps apart. Its weights must be frozen. From the
    outputs, `choose` picks each row's targets, by default all. `is_half` says that the function
    rounds to half precision. Returns the contributions (targets × the shape of `point`) and the
    changes that they add up to (rows × targets).
    """
    end = point.detach().clone().requires_grad_()
    with mixtures_as_operations(function):
        after, before = _both_passes(function, Pair(end, baseline), shared=shared)
        if shared is not None:
            before, baseline = before[shared.of_row], baseline[shared.of_row]
        if choose is not None:
            targets = choose(after.detach())
            after, before = after.gather(1, targets), before.gather(1, targets)
        multipliers = [torch.autograd.grad(one, end, retain_graph=True)[0] for one in after.sum(0)]
    step = point - baseline
    # Where nothing moves, the passes still round differently, which would pass for a change.
    change = (after.detach() - before) * step.flatten(1).any(1, keepdim=True)
    values = torch.stack(multipliers).to(torch.promote_types(step.dtype, torch.float32)) * step
    size = (before.abs() + change.abs()).amax(1)
    _check(values, change, size, _HALF_ROUNDING if is_half else _ROUNDING)
    return values, change


def _both_passes(
    function: Callable[..., Any], *inputs: Pair, shared: SharedBaselines | None = None
) -> Pair:
    """Run both passes. The gradient of the input's result is then DeepLIFT's multiplier."""
    recorded: deque[tuple[str, list[Any]]] = deque()
    # Copies, since the function may work in place.
    starts = [x.baseline.detach().clone().requires_grad_().clone() for x in inputs]
    ends = [x.value.clone() for x in inputs]
    with _Pass(recorded, on_baseline=True):
        before = (shared.function if shared else function)(*starts)
    before = tree_map_only(Tensor, Tensor.detach, before)  # frees the pass's graph
    with _Pass(
        recorded, on_baseline=False, shared=shared if len(starts[0]) < len(ends[0]) else None
    ):
        return Pair(function(*ends), before)


def _check(values: Tensor, change: Tensor, size: Tensor, rounding: float) -> None:
    """Refuse values that are huge and cancel each other, or that do not add up."""
    by_row = values.sum(-1).transpose(0, 1).reshape(*change.shape, -1)
    largest, gap = by_row.abs().amax((1, 2)), (by_row.sum(2) - change).abs().amax(1)
    if not (largest <= _LARGEST_VALUE * size.clamp_min(1)).all():
        raise TextFocusError(
            f"deeplift_full's values grow to {largest.max():.3g} on this model, as they can from a "
            f"baseline whose embedding is nearly zero. Try another baseline token. {_REMEDY}"
        )
    if (gap > rounding * size.clamp_min(0.1) + _LARGEST_GAP * by_row.abs().sum(2).amax(1)).any():
        raise TextFocusError(
            f"deeplift_full's values miss the change of this model's output by {gap.max():.3g}: "
            f"the model may run compiled code, which the rules cannot see. {_REMEDY}"
        )


class _Pass(TorchFunctionMode):
    """Sees each of torch's operations while the function runs, in this thread alone."""

    def __init__(
        self,
        recorded: deque[tuple[str, list[Any]]],
        on_baseline: bool,
        shared: SharedBaselines | None = None,
    ):
        super().__init__()
        self._recorded, self._on_baseline, self._shared = recorded, on_baseline, shared
        self._winners: list[Tensor] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(func, args, kwargs or {})
        if any(leaf is winners for winners in self._winners for leaf in call.leaves):
            raise _diverged("max")
        if not call.varying or call.name in _ABOUT_MEMORY:
            return call.run()
        if call.name == "detach":  # the result still depends on the text
            return args[0].view_as(args[0])
        rule = call.rule() if torch.is_grad_enabled() else None
        if call.name == "mixture_of_experts":
            rule = partial(mixture_rule, _both_passes, args[0])
        if call.name == "recomputed_layer":
            layer = partial(call.through, lambda forward, *rest, **named: forward(*rest, **named))
            rule = partial(recomputed_rule, _both_passes, layer)
        if rule is None:
            return self._without_rule(call)
        baselines = self._at_baseline(call.name, call.varying)
        if self._on_baseline:
            return (
                without_graph(layer, *call.varying)
                if call.name == "recomputed_layer"
                else call.run()
            )
        result = rule(*map(Pair, call.varying, baselines)).value
        if call.name == "max" and isinstance(stock := call.run(), tuple):
            # The maximum has a rule, but its position has none, and so must stay unused.
            self._winners.append(stock[1])
            return torch.return_types.max((result, stock[1]))
        return args[0].copy_(result) if call.in_place else result

    def _without_rule(self, call: Call) -> Any:
        """Run a linear operation, or one whose result is the same in both passes, like a shape."""
        if call.name in ("numpy", "array"):
            raise _no_rule(call.name)
        result = call.run()
        if isinstance(result, torch.Size) or call.name in _ABOUT_SIZE:
            return result
        leaves = tree_leaves(result)
        constants = [x for x in leaves if not (varies(x) and torch.is_grad_enabled())]
        if len(constants) < len(leaves) and not call.is_linear():
            raise _no_rule(call.name)
        if constants and not all(map(_equal, constants, self._at_baseline(call.name, constants))):
            if torch.is_grad_enabled():
                raise _diverged(call.name)
            raise _no_rule(call.name, " where it runs without gradients, as in a custom Function")
        return result

    def _at_baseline(self, name: str, values: list[Any]) -> list[Any]:
        """Return what `values` were at this step of the baseline's pass, which records them."""
        if self._on_baseline:
            copies = [x.detach().clone() if isinstance(x, Tensor) else x for x in values]
            self._recorded.append((name, copies))
            return values
        recorded_name, recorded = self._recorded.popleft() if self._recorded else ("", [])
        if self._shared and len(recorded) == len(values):
            recorded = [
                self._shared.for_each_row(x, like)
                if torch.is_tensor(x) and torch.is_tensor(like)
                else x
                for x, like in zip(recorded, values, strict=True)
            ]
        if recorded_name != name or _shapes(recorded) != _shapes(values):
            raise _diverged(name)
        return recorded


def _shapes(values: list[Any]) -> list[Any]:
    return [getattr(value, "shape", None) for value in values]


def _equal(a: Any, b: Any) -> bool:
    return a is b or (torch.equal(a, b) if isinstance(a, Tensor) else a == b)


def _no_rule(name: str, where: str = "") -> TextFocusError:
    return TextFocusError(
        f"deeplift_full has no rule for this model's operation {name!r}{where}. {_REMEDY}"
    )


def _diverged(name: str) -> TextFocusError:
    return TextFocusError(
        f"deeplift_full cannot follow this model: at its operation {name!r} it takes another path "
        f"for the text than for the baseline. {_REMEDY}"
    )
