"""Seed the global generators from which Captum and shap draw, and put their state back after."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import numpy as np

# Two threads that drew from one generator would each get other numbers than alone.
_DRAWING = RLock()


@contextmanager
def numpy_seed(seed: int) -> Iterator[None]:
    with _DRAWING:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
