"""Seed the global generators from which Captum and transformers draw."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from textfocus.core.seeding import numpy_seed


@contextmanager
def global_seed(seed: int, device: torch.device) -> Iterator[None]:
    """For NumPy, the CPU and this device. `torch.manual_seed` would reseed every other device."""
    others = [] if device.type == "cpu" else [device]
    with numpy_seed(seed), torch.random.fork_rng(others, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if others:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield
