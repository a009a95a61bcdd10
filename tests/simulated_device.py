"""A second device for machines that have none, with a GPU's rules for where tensors must be.

Its tensors hold their values on the CPU. torch's `meta` and fake tensors have no values, and the
methods branch on theirs.
"""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from textfocus.models import placement, runner

# A type of device that every build of torch knows.
DEVICE = torch.device("lazy", 0)
_ATEN = torch.ops.aten
# As on a GPU, these take some of their arguments from the CPU.
_MIXING = {_ATEN.copy_, _ATEN.index, _ATEN.index_put, _ATEN.index_put_, _ATEN._index_put_impl_}
_INDEXING = (torch.Tensor.__getitem__, torch.Tensor.__setitem__)


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @torch.inference_mode(False)
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, held.shape, dtype=held.dtype, device=DEVICE, **layout
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def data_ptr(self):
        return self.held.data_ptr()

    def tolist(self):
        return self.cpu().tolist()


def _run(operation, args, kwargs):
    tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
    there = {id(one.held): one for one in tensors if isinstance(one, Elsewhere)}
    if there and any(one.dim() and not isinstance(one, Elsewhere) for one in tensors):
        is_copy = operation.overloadpacket is _ATEN.copy_
        if not (
            operation.overloadpacket in _MIXING and (is_copy or isinstance(args[0], Elsewhere))
        ):
            raise RuntimeError(f"{operation} got tensors on two devices")
        if is_copy and not isinstance(args[0], Elsewhere):
            there = {}
    named = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.device)]
    goes_there = named[0].type == DEVICE.type if named else bool(there)
    if goes_there:
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
    args, kwargs = tree_map_only(Elsewhere, lambda one: one.held, (args, kwargs))
    result = operation(*args, **kwargs)
    if not goes_there:
        return result
    return tree_map_only(
        torch.Tensor, lambda one: there[id(one)] if id(one) in there else Elsewhere(one), result
    )


class _Factories(TorchDispatchMode):
    """Sees the operations that have no tensor of the device among their arguments."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})


class _FromData(TorchFunctionMode):
    """torch would hand these to the device's own kernels."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor:
            function, args, kwargs = (
                torch.tensor,
                args[1:],
                {"dtype": args[0].dtype, "device": args[0].device} | kwargs,
            )
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") is not None:
            return function(*args, **kwargs | {"device": None}).to(kwargs["device"])
        if function in _INDEXING and isinstance(args[0], Elsewhere):
            places = args[1] if isinstance(args[1], tuple) else (args[1],)
            places = tuple(_as_index(one) for one in places)
            values = [
                one if torch.is_tensor(one) else args[0].new_full((), one) for one in args[2:]
            ]
            args = (args[0], places, *values)
        return function(*args, **kwargs)


def _as_index(place):
    if not isinstance(place, list | tuple | range | np.ndarray):
        return place
    return torch.tensor(place) if len(place) else torch.tensor([], dtype=torch.long)


class _CpuGenerator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)


@contextmanager
def simulated_device():
    """Yields the device's name. textfocus would not know it, and take its weights for quantised."""
    with (
        mock.patch.object(runner, "choose_device", torch.device),
        mock.patch.object(runner, "is_quantised", return_value=False),
        mock.patch.object(placement, "is_quantised", return_value=False),
        mock.patch.object(torch, "Generator", _CpuGenerator),
        mock.patch.object(torch, "is_autocast_enabled", return_value=False),
        _FromData(),
        _Factories(),
    ):
        yield str(DEVICE)
