"""Give each local job a GPU of its own."""

import os
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TextIO

import torch

from textfocus.core.locking import CARD_LOCKS, try_lock
from textfocus.core.progress import log
from textfocus.models.loading import choose_device

_SECONDS_BETWEEN_TRIES = 0.5
_HELD: list[TextIO] = []  # open for as long as the job lives


@cache
def claim_device(name: str) -> str:
    """`gpu=1` only counts jobs. This says which card is free, and holds even without it."""
    device, folder = choose_device(name), os.environ.get(CARD_LOCKS)
    if device.type == "cpu" or not folder:
        return str(device)
    count = torch.cuda.device_count() if device.type == "cuda" else 1
    card = claim_card([f"{device.type}:{index}" for index in range(count)], Path(folder))
    if device.type == "cuda":
        torch.cuda.set_device(card)
    return card


def claim_card(cards: Sequence[str], folder: Path) -> str:
    """The first card that no living process holds. It waits for one if need be."""
    waiting = False
    while True:
        for card in cards:
            if held := try_lock(folder / f"{card.replace(':', '-')}.lock"):
                _HELD.append(held)
                return card
        if not waiting:
            log.info("Waiting for a GPU that no other job of this run is using.")
        waiting = True
        time.sleep(_SECONDS_BETWEEN_TRIES)
