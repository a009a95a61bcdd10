"""Use a torch model that its owner may be training, and leave it as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

_LOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_IN_USE: WeakSet[Any] = WeakSet()


@contextmanager
def frozen(model: Any) -> Iterator[None]:
    """Freezes the weights and stops dropout within the block, and then restores both.

    Threads take turns, since methods put hooks on the model's modules.
    """
    with _LOCKS.setdefault(model, RLock()):
        if model in _IN_USE:
            yield
            return
        training = [module for module in model.modules() if module.training]
        # By name, since an offloaded model makes its parameters anew in each pass.
        trainable = [
            name
            for name, weights in model.named_parameters(remove_duplicate=False)
            if weights.requires_grad and not weights.is_inference()
        ]

        def set_training(state: bool) -> None:
            for module in training:
                module.training = state
            for name in trainable:
                model.get_parameter(name).requires_grad_(state)

        set_training(False)
        _IN_USE.add(model)
        try:
            yield
        finally:
            _IN_USE.remove(model)
            set_training(True)
