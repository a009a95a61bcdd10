"""DeepLIFT with a rule for every operation, whatever the architecture.

A pass on the baseline records the arguments of each nonlinear operation. A pass on the input
meets the same operations in the same order, and swaps each for its rule.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from textfocus.core.errors import TextFocusError
from textfocus.methods import deeplift_rules as rules
from textfocus.methods.deeplift_rules import Pair

_LINEAR = {
    *("add", "radd", "iadd", "sub", "rsub", "isub", "neg", "sum", "mean", "masked_fill", "where"),
    *("view", "reshape", "flatten", "squeeze", "unsqueeze", "transpose", "permute", "expand"),
    *("getitem", "gather", "index_select", "index_copy", "cat", "stack", "split", "chunk"),
    *("unbind", "repeat", "repeat_interleave", "contiguous", "clone", "to", "float", "type"),
    *("type_as", "dropout", "get", "zeros_like", "ones_like", "new_zeros", "new_ones"),
}
_BILINEAR = {"mul", "rmul", "imul", "matmul", "bmm", "einsum", "linear", "addmm"}
_ELEMENTWISE = {"gelu", "relu", "silu", "tanh", "sigmoid", "exp", "log", "sqrt", "rsqrt", "pow"}
_COMPOSITE: dict[str, Callable[..., Pair]] = {
    "softmax": rules.softmax,
    "layer_norm": rules.layer_norm,
    "scaled_dot_product_attention": rules.attention,
}


@torch.enable_grad()
def contributions(
    function: Callable[[torch.Tensor], torch.Tensor], point: torch.Tensor, baseline: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """For a batch of one: outputs × the shape of `point`, and each output's change."""
    start, end = (side.detach().requires_grad_() for side in (baseline, point))
    recorded: deque[Any] = deque()
    with _Rules(recorded, recording=True):
        before = function(start)
    before = before[0].detach()
    with _Rules(recorded, recording=False):
        after = function(end)
    multipliers = [torch.autograd.grad(output, end, retain_graph=True)[0] for output in after[0]]
    return torch.stack(multipliers) * (point - baseline), after[0].detach() - before


def _varies(argument: Any) -> bool:
    """The weights are frozen, so only what depends on the text asks for a gradient."""
    return isinstance(argument, torch.Tensor) and argument.requires_grad


class _Rules(TorchFunctionMode):
    def __init__(self, recorded: deque[Any], recording: bool):
        super().__init__()
        self._recorded, self._recording = recorded, recording

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.__name__.strip("_")
        varying = list(filter(_varies, tree_leaves((args, kwargs))))
        if not varying or _is_linear(name, args, len(varying)):
            return func(*args, **kwargs)
        rule = _rule(name, func, args, len(varying))
        if rule is None or self._recording:
            if rule is not None:
                self._recorded.append([tensor.detach().clone() for tensor in varying])
            result = func(*args, **kwargs)
            # A shape or a type is no computation.
            if rule is None and any(isinstance(x, torch.Tensor) for x in tree_leaves(result)):
                raise TextFocusError(
                    f"deeplift_full has no rule for this model's operation {name!r}. "
                    "Use integrated_gradients, which needs none."
                )
            return result
        baselines = iter(self._recorded.popleft())
        args, kwargs = tree_map(
            lambda x: Pair(x, next(baselines)) if _varies(x) else x, (args, kwargs)
        )
        return rule(*args, **kwargs).value


def _is_linear(name: str, args: Sequence[Any], varying: int) -> bool:
    if name in ("div", "truediv"):
        return not _varies(args[1])
    return name in _LINEAR or (name in _BILINEAR and varying == 1)


def _rule(name: str, func: Any, args: Sequence[Any], varying: int) -> Callable[..., Pair] | None:
    if func.__name__.endswith("_") and not func.__name__.endswith("__"):
        return None  # a rule cannot work in place
    if name in _ELEMENTWISE and varying == 1 and _varies(args[0]):
        return lambda x, *rest, **options: rules.rescale(
            lambda v: func(v.clone(), *rest, **options), x
        )
    if name in ("mul", "matmul", "bmm"):
        return lambda a, b: rules.product(func, a, b)
    if name == "einsum" and len(args) == 3:
        return lambda equation, a, b: rules.product(lambda *xs: func(equation, *xs), a, b)
    if name in ("div", "truediv") and varying == 2:
        return rules.quotient
    takes = 3 if name == "scaled_dot_product_attention" else 1
    return _COMPOSITE.get(name) if varying == takes else None
