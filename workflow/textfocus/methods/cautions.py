"""What a reader should know before trusting an explanation's values."""

import warnings
from collections.abc import Sequence

import numpy as np

from textfocus.explanations.explanation import Explanation

# The baseline hides evidence if it reaches this share of the input's probability. Past twice that
# probability, the input speaks against the class, which the values show well.
_BASELINE_SHARE = 2 / 3
_ABOVE_CHANCE = 0.2  # of the way to certainty

ALL_ZERO = "Every value is zero, so this method says nothing about this input. Try another."


def windows_note(count: int) -> str:
    return (
        f"The text is too long for the model, so it was read in {count:,} windows. The explained "
        "output is the mean of their outputs."
    )


def gives_class(probabilities: np.ndarray, target: int, is_exclusive: bool) -> bool:
    """`probabilities` has a row for the input, and one for its baseline."""
    whole, empty = probabilities
    chance = 1 / len(empty) if is_exclusive else 0.5
    is_given = empty[target] > chance + _ABOVE_CHANCE * (1 - chance)
    is_given &= not is_exclusive or empty.argmax() == target
    return bool(is_given and _BASELINE_SHARE < empty[target] / max(whole[target], 1e-9) < 2)


def baseline_note(name: str, probability: float, absent: str, better: str | None) -> str:
    remedy = f"--baseline {better} (baseline={better!r})" if better else "the method occlusion"
    return (
        f"With every word {absent}, the model already gives {name} a probability of "
        f"{probability:.0%}, so the values understate the words that speak for it. Try {remedy}."
    )


def warn(explanations: Sequence[Explanation]) -> None:
    """One Python warning for the notes that a script's author has not asked for."""
    cautions = [[n for n in one.notes if n != windows_note(one.windows)] for one in explanations]
    if noted := [number for number, notes in enumerate(cautions) if notes]:
        message = " ".join(cautions[noted[0]])
        if explanations[1:]:
            message = f"{len(noted):,} explanations have `notes`. Input {noted[0]}: {message}"
        warnings.warn(message, stacklevel=3)
