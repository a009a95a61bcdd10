"""Which of torch's operations are linear, and which DeepLIFT rule each of the others takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from textfocus.methods.deeplift import attention, rules
from textfocus.methods.deeplift.pairs import Pair
from textfocus.models.torch_private import tree_flatten, tree_unflatten

# Linear in all their arguments at once. Those that also return positions, such as topk, are
# linear so long as both passes give the same positions, which is checked.
_LINEAR = {
    *("add", "radd", "sub", "rsub", "neg", "sum", "mean", "cumsum", "masked_fill", "where"),
    *("view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("transpose", "t", "permute", "movedim", "swapaxes", "expand", "expand_as", "broadcast_to"),
    *("get", "getitem", "setitem", "select", "narrow", "gather", "take_along_dim", "index_select"),
    *("index_copy", "index_add", "index_put", "scatter", "scatter_add", "masked_scatter"),
    *("cat", "concat", "concatenate", "stack", "split", "tensor_split", "chunk", "unbind", "pad"),
    *("repeat", "repeat_interleave", "tile", "roll", "flip", "tril", "triu", "diagonal", "unfold"),
    *("as_strided", "avg_pool1d", "avg_pool2d", "adaptive_avg_pool1d", "interpolate"),
    *("contiguous", "clone", "copy", "to", "cpu", "float", "double", "half", "bfloat16", "type"),
    *("type_as", "view_as_complex", "view_as_real", "real", "fft_fftn", "topk", "sort"),
    *("requires_grad", "to_dense"),
}
# Linear in each argument, and of degree two at most in all of them.
_QUADRATIC = {
    *("mul", "rmul", "multiply", "matmul", "rmatmul", "mm", "bmm", "outer", "linear", "addmm"),
    *("baddbmm", "addcmul", "lerp", "conv1d", "conv2d", "conv_transpose1d", "grouped_mm"),
}
_ELEMENTWISE = {
    *("relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "celu", "gelu", "silu", "mish"),
    *("softplus", "softsign", "hardtanh", "hardswish", "hardsigmoid", "sigmoid", "log_sigmoid"),
    *("tanh", "erf", "erfc", "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "square", "pow"),
    *("rpow", "reciprocal", "rdiv", "abs", "sin", "cos", "nan_to_num", "clamp", "clip"),
    *("clamp_min", "clamp_max", "maximum", "minimum"),
}
# Only their first argument may depend on the text.
_COMPOSITE: dict[str, Callable[..., Pair]] = {
    "softmax": attention.softmax,
    "log_softmax": attention.log_softmax,
    "layer_norm": rules.layer_norm,
    "rms_norm": rules.rms_norm,
    "normalize": rules.normalize,
    "linalg_vector_norm": rules.vector_norm,
    "glu": rules.glu,
}
_DIVISION = {"div", "truediv", "divide", "true_divide"}
_AUGMENTED = {"iadd", "isub", "imul", "idiv", "itruediv", "ipow"}


def varies(argument: Any) -> bool:
    """Tell whether it depends on the text: with frozen weights, nothing else needs a gradient."""
    return isinstance(argument, Tensor) and argument.requires_grad


class Call:
    """One call of a torch operation. `varying` holds the arguments that depend on the text."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]):
        self._function, self._args, self._kwargs = function, args, kwargs
        self.leaves, self._structure = tree_flatten((args, kwargs))
        self.varying: list[Tensor] = list(filter(varies, self.leaves))
        spelt, name = function.__name__, function.__name__.strip("_")
        self.name: str = name[1:] if name in _AUGMENTED else name
        self.in_place = name in _AUGMENTED or spelt == f"{name}_" or kwargs.get("inplace", False)

    def run(self) -> Any:
        return self._function(*self._args, **self._kwargs)

    def is_linear(self) -> bool:
        name, kwargs = self.name, self._kwargs
        if kwargs.get("rounding_mode") or kwargs.get("reduce"):
            return False
        if name == "dropout":
            return not kwargs.get("training", True) or kwargs.get("p") == 0
        if name in _DIVISION:
            return len(self.varying) == 1 and self._first_varies()
        return name in _LINEAR or (name in (*_QUADRATIC, "einsum") and len(self.varying) == 1)

    def rule(self) -> Callable[..., Pair] | None:
        """Return the call's rule, if it has one. That takes a `Pair` for each of `varying`."""
        name, count = self.name, len(self.varying)
        if self.is_linear() or self._kwargs.get("rounding_mode"):
            return None
        if name in ("mul", "multiply"):
            return rules.multiply
        if name in _QUADRATIC or name == "var" or (name == "einsum" and count == 2):
            return partial(rules.quadratic, self._on)
        if name in _DIVISION and count == 2 and self._first_varies():
            return rules.divide
        if name == "scaled_dot_product_attention":
            return partial(self.through, attention.attention)
        if name == "linalg_solve_triangular" and count == 2:
            return partial(self.through, rules.solve_triangular)
        if count > 1:
            return None
        others = [*self._args[1:], *self._kwargs.values()]
        with_tensor = any(isinstance(other, Tensor) for other in others)
        if name in _ELEMENTWISE | _DIVISION or (name in ("max", "min") and with_tensor):
            return partial(rules.rescale, self._on)
        if name in ("max", "amax") and type(self._kwargs.get("dim", [*others, None][0])) is int:
            return partial(self.through, rules.largest)
        if name in _COMPOSITE and self._first_varies():
            return partial(self.through, _COMPOSITE[name])
        return None

    def _first_varies(self) -> bool:
        return bool(self._args) and varies(self._args[0])

    def through(self, function: Callable[..., Any], *replacements: Any) -> Any:
        """Call `function` with this call's arguments, but with `varying` replaced."""
        waiting = iter(replacements)
        leaves = [next(waiting) if varies(leaf) else leaf for leaf in self.leaves]
        args, kwargs = tree_unflatten(leaves, self._structure)
        if self.in_place:
            args = (args[0].clone(), *args[1:])
        return function(*args, **kwargs)

    def _on(self, *replacements: Tensor) -> Tensor:
        return self.through(self._function, *replacements)
