"""The games of the tests that remove the top-ranked parts of a text."""

from collections.abc import Callable

import numpy as np

from textfocus.core.settings import Output
from textfocus.methods.game import Game
from textfocus.models.base import Removal, Subject

# From coalitions × players to the output for each coalition.
Play = Callable[[np.ndarray], np.ndarray]


def probability_games(
    subject: Subject, target: int, players: np.ndarray | None = None, output: Output = "probability"
) -> dict[str, Play]:
    """Return two games for the target's output: one deletes absent players, and one masks them.

    A test uses both, since each favours the methods that remove words as it does.
    """

    def game(removal: Removal) -> Play:
        play = Game(subject, output, removal, players)
        return lambda present: play(present)[:, target]

    return {"deleting": game("deleted"), "masking": game("mask")}
