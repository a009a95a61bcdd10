"""The games of the tests that remove the top-ranked parts of a text."""

import numpy as np

from textfocus.core.settings import Output
from textfocus.methods.game import Game
from textfocus.methods.shapley.game import CachedGame
from textfocus.models.base import Removal, Subject


def probability_games(
    subject: Subject, target: int, players: np.ndarray | None = None, output: Output = "probability"
) -> dict[str, CachedGame]:
    """The target's probability, by deleting and by masking: each favours methods that do so."""

    def game(removal: Removal) -> CachedGame:
        play = Game(subject, output, removal, players)
        return CachedGame(lambda present: play(present)[:, target])

    return {"deleting": game("deleted"), "masking": game("mask")}
