"""Whether a gradient method's values add up to f(input) − f(baseline), and their error."""

from collections.abc import Sequence

import numpy as np

from textfocus.methods.attribution import Attribution
from textfocus.methods.game import Game, ends_of
from textfocus.methods.options import BaselineSettings
from textfocus.models.base import Subject

# A difference of two float32 outputs is rounding error below this.
_ROUNDING = 1e-5


def changes(subjects: Sequence[Subject], settings: BaselineSettings) -> list[np.ndarray]:
    """Return f(input) − f(baseline) for each subject's targets, at two model calls each."""
    games = [Game(subject, settings.output, settings.baseline) for subject in subjects]
    ends = map(Game.of_targets, games, ends_of(games))
    return [at_input - at_baseline for at_input, at_baseline in ends]


def allowed_error(change: np.ndarray, settings: BaselineSettings) -> np.ndarray:
    return np.maximum(settings.tolerance * np.abs(change), settings.absolute_tolerance)


def is_complete(values: np.ndarray, change: np.ndarray, settings: BaselineSettings) -> np.ndarray:
    return np.abs(change - values.sum(-1)) <= allowed_error(change, settings)


def with_error(
    values: np.ndarray, change: np.ndarray, model_calls: int, settings: BaselineSettings
) -> Attribution:
    """Make the result, with the relative error of the TextFocus paper's Equation 8."""
    gap, size = np.abs(change - values.sum(-1)), np.abs(change)
    error = gap / np.maximum(size, np.finfo(np.float32).eps)
    return Attribution(
        values,
        model_calls,
        completeness_error=np.where(np.maximum(gap, size) < _ROUNDING, 0, error),
        converged=is_complete(values, change, settings),
    )
