"""The units that result paths are keyed by."""

from typing import NamedTuple

from textfocus.methods.registry import CONTROLS
from textfocus.pipeline.config import Config

MAIN_DESIGN = "main"


class Run(NamedTuple):
    """One method with its settings, on the mosaics of one design, for one task."""

    task: str
    design: str
    variant: str


def ranked_counts(config: Config) -> dict[Run, int]:
    """The ranking's runs, each with its count of mosaics."""
    counts = {}
    for name, task in config.tasks.items():
        for variant, method in config.methods.items() if task.mosaics else ():
            prefix = (
                method.mosaics.get(name) if isinstance(method.mosaics, dict) else method.mosaics
            )
            if prefix != 0:
                counts[Run(name, MAIN_DESIGN, variant)] = min(task.mosaics, prefix or task.mosaics)
        if task.mosaics:
            counts |= {Run(name, MAIN_DESIGN, control): task.mosaics for control in CONTROLS}
    return counts
