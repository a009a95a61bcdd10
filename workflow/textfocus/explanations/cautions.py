"""What a reader should know before trusting an explanation's values."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from textfocus.explanations.explanation import AnswerFacts, Explanation

# The baseline hides evidence if it reaches this share of the input's probability. Past twice that
# probability, the input speaks against the class, which the values show well.
_BASELINE_SHARE = 2 / 3
_ABOVE_CHANCE = 0.2  # of the way to certainty
# An answer needs its context if that doubles its probability, and raises each token's by 5%.
_GAIN_FOR_EACH_TOKEN = 0.05

ALL_ZERO = "Every value is zero, so this method says nothing about this input. Try another."
TOLERANCE_MISSED = (
    "The model calls ran out before the tolerance was met, so mind the standard errors. Give a "
    "larger number as the `budget`, or a larger `tolerance`."
)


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


def needs_context(gains: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """`gains` has what the context adds to the log-probability of each part of an answer."""
    return gains > np.maximum(np.log(2), _GAIN_FOR_EACH_TOKEN * tokens)


def answer_notes(facts: AnswerFacts, cut_at: int | None) -> Iterator[str]:
    if not facts.needs_context[0]:
        yield (
            "The answer is about as likely with no context at all, or likelier, so the model did "
            "not take it from there."
        )
    elif unaided := [str(n) for n, needs in enumerate(facts.needs_context) if not needs]:
        yield (
            f"Sentence {' and '.join(unaided)} of the answer: about as likely with no context at "
            "all, or likelier, so not taken from there."
        )
    if cut_at:
        yield f"The answer was cut at {cut_at:,} tokens. Raise `max_answer_tokens` for all of it."


def warn(explanations: Sequence[Explanation]) -> None:
    """One Python warning for the notes that a script's author has not asked for."""
    cautions = [[n for n in one.notes if n != windows_note(one.windows)] for one in explanations]
    if noted := [number for number, notes in enumerate(cautions) if notes]:
        message = " ".join(cautions[noted[0]])
        if explanations[1:]:
            message = f"{len(noted):,} explanations have `notes`. Input {noted[0]}: {message}"
        warnings.warn(message, stacklevel=3)
