"""Make a transformers model ready to run, however its owner has wrapped it or placed it."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from transformers import PreTrainedModel

# Between our logits and a float32 model's own, both absolute and relative.
TOLERANCE = 1e-3
# The same for half precision, in units of its last place: rounding adds up over the layers.
_ROUNDING_STEPS = 32


@torch.inference_mode(False)
def working_copy(model: Any, device: torch.device, dtype: torch.dtype = torch.float32) -> Any:
    """A copy that is taken over in the model's stead. It shares the weights' memory where it can.

    An offloaded or quantised model cannot be copied, so it is returned itself. Run it within
    `frozen`, which leaves it as it was.
    """
    model = _runnable(model)
    if not _is_convertible(model):
        return model
    shared = {
        id(weights): torch.nn.Parameter(weights.detach(), requires_grad=False)
        for weights in model.parameters()
        if not weights.is_inference()
    }
    return take_over(deepcopy(model, shared), device, dtype)


@torch.inference_mode(False)
def take_over(model: Any, device: torch.device, dtype: torch.dtype = torch.float32) -> Any:
    """Freezes the model, converts it and moves it, all in place, and returns the module to run.

    A model that accelerate has dispatched stays on its devices. An offloaded or quantised one is
    not changed at all.
    """
    model = _runnable(model)
    if not _is_convertible(model):
        return model
    is_dispatched = any(getattr(part, "hf_device_map", None) for part in model.modules())
    # Not `model.to`: accelerate replaces that by a closure, which in a copy moves the original.
    torch.nn.Module.to(model, None if is_dispatched else device, dtype)
    return model.eval().requires_grad_(False)


def inner_model(model: Any) -> Any:
    """The transformers model within any wrappers, such as PEFT's. None if there is none."""
    return next((part for part in _parts(model) if isinstance(part, PreTrainedModel)), None)


def input_device(model: Any) -> torch.device:
    """Where the model's inputs belong. An offloaded model fetches its inputs from anywhere."""
    device = inner_model(model).device
    return torch.device("cpu") if device.type == "meta" else device


def is_quantised(model: Any) -> bool:
    """Such a model's kernels may lack a backward pass, so its gradients cannot be trusted."""
    return any(
        getattr(part, "is_quantized", False) or type(part).__module__.startswith("torch.ao.")
        for part in model.modules()
    ) or any(
        type(weights) is not torch.nn.Parameter or not weights.is_floating_point()
        for weights in model.parameters()
    )


def tolerance_of(model: Any) -> float:
    """How far two runs of the model may differ by rounding alone, both absolute and relative."""
    kinds = {weights.dtype for weights in model.parameters() if weights.is_floating_point()}
    kinds |= {torch.bfloat16} if is_quantised(model) else set()
    return max(TOLERANCE, *(_ROUNDING_STEPS * torch.finfo(kind).eps for kind in kinds))


def _is_convertible(model: Any) -> bool:
    return not (is_quantised(model) or any(weights.is_meta for weights in model.parameters()))


def _runnable(model: Any) -> Any:
    """Without wrappers such as `torch.compile`'s. PEFT's stays, since it may add a prompt."""
    return next(
        part
        for part in _parts(model)
        if isinstance(part, PreTrainedModel) or hasattr(type(part), "get_base_model")
    )


def _parts(model: Any) -> Iterator[torch.nn.Module]:
    return model.modules() if isinstance(model, torch.nn.Module) else iter(())
