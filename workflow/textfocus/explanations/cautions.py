"""What a reader should know before trusting an explanation's values."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import numpy as np
from scipy.special import logit

from textfocus.core.settings import UNLIKE_BLANKS
from textfocus.explanations.explanation import Explanation
from textfocus.methods.baselines import chance_of, logits_without_words
from textfocus.methods.game import Game
from textfocus.models.base import Model, Removal

# A baseline gets a note if it hides this share of the input's lead in the explained output, and at
# least so much in log-odds.
_HIDDEN_SHARE, _LEAST_HIDDEN = 0.5, 1
_SURE = 1e-7  # in float32, no probability comes closer to 1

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


class BaselineCheck:
    """Warns where a baseline hides most of what an input does for its class, and another would not.

    What the model gives a class however the words are removed is its own bias, and no word's work.
    One check serves many inputs, since those of one length have the same baselines.
    """

    def __init__(self, model: Model):
        self._model = model
        self._known: dict[bytes, np.ndarray] = {}

    def notes(
        self,
        games: Sequence[Game],
        probabilities: np.ndarray | None,
        target: int,
        name: str = "its class",
    ) -> list[str]:
        """`games` are an input's windows. `probabilities` has its row, and then its baseline's.
        `name` is that of the class `target`."""
        model, game = self._model, games[0]
        if probabilities is None or not model.has_logits or game.has_background:
            return []
        whole, empty = probabilities[:, target]
        chance = chance_of(model)

        def hides_more_than(other: float) -> bool:
            """Compare with a baseline that gives the class the probability `other`."""
            points = np.array([max(chance, other), empty, whole]).clip(_SURE, 1 - _SURE)
            start, middle, end = points if game.output == "probability" else logit(points)
            is_clear = logit(points[1]) - logit(points[0]) > _LEAST_HIDDEN
            # Among exclusive classes, one that the input does not get has no lead to hide.
            has_lead = end > start or not model.is_exclusive
            return bool(is_clear and has_lead and _HIDDEN_SHARE * (end - start) < middle - start)

        if not hides_more_than(chance):
            return []
        others: list[Removal] = [*model.baselines]
        if model.baselines and game.subject.example.pair_start is not None:
            others.append(UNLIKE_BLANKS)
        found = {other: self._without_words(games, other)[target] for other in others}
        # A network that pools its tokens, as Funnel does, cannot read an empty text.
        with suppress(RuntimeError):
            found["deleted"] = self._without_words(games, "deleted")[target]
        if not (better := [other for other in found if hides_more_than(found[other])]):
            return []
        remedy = "lime, which deletes words"
        if tokens := [other for other in better if other != "deleted"]:
            token = min(tokens, key=found.__getitem__)
            remedy = f"--baseline {token} (baseline={token!r})"
        return [
            f"With every word {model.describe_removal(game.removals[0])}, the model already gives "
            f"{name} a probability of {empty:.0%}, so the values understate the "
            f"words that speak for it. Try {remedy}."
        ]

    def _without_words(self, games: Sequence[Game], removal: Removal) -> np.ndarray:
        """Return the probabilities when every word is removed in this way."""
        subjects = [self._model.bind(game.subject.example) for game in games]
        for subject in subjects:
            subject.known = self._known
        logits = logits_without_words(subjects, removal).mean(0, keepdims=True)
        return cast(np.ndarray, subjects[0].probabilities(logits, "logit"))[0]


def warn(explanations: Sequence[Explanation]) -> None:
    """Issue one Python warning for all the notes that a script's author has not asked for."""
    cautions = [[n for n in one.notes if n != windows_note(one.windows)] for one in explanations]
    if noted := [number for number, notes in enumerate(cautions) if notes]:
        message = " ".join(cautions[noted[0]])
        if explanations[1:]:
            message = f"{len(noted):,} explanations have `notes`. Input {noted[0]}: {message}"
        warnings.warn(message, stacklevel=3)
