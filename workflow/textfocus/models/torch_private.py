"""The only module that uses private members of torch.

Another release of torch may change any of them. Each is checked against a known answer, here or by
its user, so that a change is an error or a slower path and never a wrong value.
"""

from functools import cache

import torch
from torch import Tensor

# These walk the tuples, lists and dicts of an operation's arguments. No other library would do,
# since transformers registers its own containers with them.
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only, tree_unflatten

__all__ = [
    "has_onednn_product",
    "onednn_product",
    "tree_flatten",
    "tree_leaves",
    "tree_map",
    "tree_map_only",
    "tree_unflatten",
]


def onednn_product(hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear` by oneDNN."""
    return torch.ops.mkldnn._linear_pointwise(hidden, weight, bias, "none", [], "")


@cache
def has_onednn_product(kind: torch.dtype) -> bool:
    """Whether the function above works for this type, as on some CPUs and builds they do not."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    hidden, weight = torch.arange(6, dtype=kind).view(2, 3), torch.arange(12, dtype=kind).view(4, 3)
    bias = torch.arange(4, dtype=kind)
    expected = torch.nn.functional.linear(hidden.double(), weight.double(), bias.double())
    try:
        found = [onednn_product(hidden, one, bias) for one in (weight, weight.T.contiguous().T)]
    except (AttributeError, RuntimeError):
        return False
    return all(torch.equal(one.double(), expected) for one in found)


def _check_trees() -> None:
    tree = ([1, "a"], {"key": 2})
    leaves, structure = tree_flatten(tree)
    found = [
        leaves,
        tree_leaves(tree),
        tree_unflatten(leaves, structure),
        tree_map(str, tree),
        tree_map_only(int, lambda number: -number, tree),
    ]
    expected = [[1, "a", 2]] * 2 + [tree, (["1", "a"], {"key": "2"}), ([-1, "a"], {"key": -2})]
    if found != expected:
        raise ImportError(
            f"torch {torch.__version__} has changed torch.utils._pytree, which textfocus relies "
            "on. Install the torch that envs/ pins."
        )


_check_trees()
