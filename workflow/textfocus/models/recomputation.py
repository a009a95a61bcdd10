"""Keep only each layer's input for the backward pass, so that a long context fits in memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.overrides import wrap_torch_function
from torch.utils.checkpoint import checkpoint

from textfocus.models.torch_private import tree_leaves

Forward = Callable[..., Any]


def _tensors_of(*args: Any, **kwargs: Any) -> list[Any]:
    return tree_leaves((args, kwargs))


@wrap_torch_function(_tensors_of)
def recomputed_layer(forward: Forward, *args: Any, **kwargs: Any) -> Any:
    """A layer's forward pass, which a `TorchFunctionMode` sees as one operation."""
    return checkpoint(partial(forward, *args, **kwargs), use_reentrant=False)


def recomputing(model: Any) -> AbstractContextManager[None]:
    """Within this context, the model's layers run again in the backward pass to save memory."""
    from transformers.modeling_layers import GradientCheckpointingLayer  # slow to import

    layers = [part for part in model.modules() if isinstance(part, GradientCheckpointingLayer)]
    return with_forwards({layer: partial(recomputed_layer, layer.forward) for layer in layers})


@contextmanager
def with_forwards(forwards: Mapping[Any, Forward]) -> Iterator[None]:
    """Gives each of these modules another `forward` within the block."""
    with ExitStack() as restoring:
        for module, forward in forwards.items():
            restoring.callback(_restore, module, vars(module).get("forward"))
            module.forward = forward
        yield


def _restore(module: torch.nn.Module, own_forward: Any) -> None:
    del module.forward
    if own_forward is not None:
        module.forward = own_forward
