"""Occlusion: how far the output falls when one token, word or sentence is replaced."""

from collections.abc import Iterator, Sequence

import numpy as np

from textfocus.methods.attribution import Attribution
from textfocus.methods.game import Game
from textfocus.methods.options import ReplacementSettings
from textfocus.models.base import Subject


def occlusion(subjects: Sequence[Subject], settings: ReplacementSettings) -> Iterator[Attribution]:
    for subject in subjects:
        game = Game(subject, settings.output, settings.baseline)
        # The first coalition lacks nothing.
        outputs = game.of_targets(game(~np.eye(game.size + 1, game.size, k=-1, dtype=bool)))
        yield game.attribution(outputs[0] - outputs[1:])
