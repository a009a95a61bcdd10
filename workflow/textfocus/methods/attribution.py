"""What a method gives for one subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """The values of one level's phrases, with their standard errors."""

    values: np.ndarray  # groups × outputs
    stderr: np.ndarray  # groups × outputs, and zero where the values are exact


@dataclass(frozen=True)
class Attribution:
    """A value for each target and token, and what the method knows of their cost and accuracy."""

    values: np.ndarray  # targets × tokens
    model_calls: int | None = None  # sequences sent forward through the model
    completeness_error: np.ndarray | None = None  # for each target, if the method has a baseline
    converged: np.ndarray | None = None  # for each target, if the method has a stopping rule


@dataclass(frozen=True)
class LevelAttribution(Attribution):
    """A result whose phrases have values of their own, not the sums of their words."""

    levels: Sequence[Estimate] = ()  # groups × targets, for each of the subject's levels

    @property
    def missed_tolerance(self) -> bool:
        return self.converged is not None and not self.converged.all()
