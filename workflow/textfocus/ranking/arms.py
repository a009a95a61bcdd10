"""An arm: one row of the ranking or of an experiment. The Snakefile imports this module."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

MAIN_DESIGN = "main"


class Arm(BaseModel, frozen=True):
    """A variant, which is a method with its settings, on the first mosaics of a task's design."""

    task: str
    model: str
    design: str
    variant: str
    method: str
    baseline: str | None = None
    randomised: bool = False
    mosaics: int
    file: Path  # its scores, which several arms may share
    group: str = ""  # what an experiment varies. A group's first arm is its reference
    setting: str = ""  # the value that this arm gives it
    paired: bool = True  # whether its mosaic k has the texts of the reference's mosaic k

    @property
    def key(self) -> str:
        """Where its files lie, under `attributions/` and `scores/`."""
        return f"{self.task}/{self.design}/{self.variant}"

    def labelled(self, group: str, setting: str, paired: bool = True) -> "Arm":
        return self.model_copy(update={"group": group, "setting": setting, "paired": paired})

    def columns(self, *more: str) -> dict[str, Any]:
        """The first columns of its row in a table, followed by the fields in `more`."""
        return {key: getattr(self, key) for key in ("task", "model", "method", "baseline", *more)}


def ranked_key(key: str) -> str:
    """The key of the ranking's arm from which an experiment's arm with this key derives."""
    task, _, variant = key.split("/")
    return f"{task}/{MAIN_DESIGN}/{variant.partition('.')[0]}"


def by_task(arms: Iterable[Arm]) -> dict[str, list[Arm]]:
    tasks: dict[str, list[Arm]] = {}
    for arm in arms:
        tasks.setdefault(arm.task, []).append(arm)
    return tasks


def grouped(arms: Iterable[Arm]) -> list[list[Arm]]:
    """The arms that are compared with each other. A group ends where its first setting recurs."""
    groups: list[list[Arm]] = []
    for arm in arms:
        first = groups[-1][0] if groups else None
        if first is None or arm.group != first.group or arm.setting == first.setting:
            groups.append([])
        groups[-1].append(arm)
    return groups
