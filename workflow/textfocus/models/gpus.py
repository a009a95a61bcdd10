"""Give each local job a GPU of its own, and stop a job whose GPU cannot be used."""

import os
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TextIO

import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.locks import GPU_LOCKS, GPU_REQUIRED, try_lock
from textfocus.core.progress import log
from textfocus.models.checkpoints import choose_device

_SECONDS_BETWEEN_TRIES = 0.5
_HELD: list[TextIO] = []  # open for as long as the job lives


@cache
def claim_device(name: str) -> str:
    """The device that this job uses, such as `cuda:1`, for the setting `device`.

    Snakemake's `gpu=1` limits how many jobs run, but does not say which GPU is free.
    """
    device = choose_device(name)
    if name == "auto" and device.type == "cpu" and os.environ.get(GPU_REQUIRED):
        device = torch.device("cuda")  # so that the check below gives torch's own reason
    elif device.type != "cpu" and (folder := os.environ.get(GPU_LOCKS)):
        count = torch.cuda.device_count() if device.type == "cuda" else 1
        gpus = [f"{device.type}:{index}" for index in range(count)]
        device = torch.device(claim_gpu(gpus, Path(folder)))
        if device.type == "cuda":
            torch.cuda.set_device(device)
    if device.type == "cuda":
        _check_cuda(device)
    return str(device)


def claim_gpu(gpus: Sequence[str], folder: Path) -> str:
    """Lock the first of `gpus` that no living process holds, waiting for one if need be."""
    waiting = False
    while True:
        for gpu in gpus:
            if held := try_lock(folder / f"{gpu.replace(':', '-')}.lock"):
                _HELD.append(held)
                return gpu
        if not waiting:
            log.info("Waiting for a GPU that no other job of this run is using.")
        waiting = True
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _check_cuda(device: torch.device) -> None:
    """Runs one kernel, since torch reports a GPU that is too old for its build as available."""
    try:
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise TextFocusError(
            f"torch {torch.__version__} cannot use a GPU here: {cause}. Its CUDA 13 build needs "
            "driver 580 or newer and a Turing GPU or newer; for older ones, install its cu126 "
            "build (docs/install.md). To run on the CPU, choose the device `cpu`."
        ) from error
