"""The one game behind every method and check that removes parts of an input."""

from collections.abc import Sequence

import numpy as np

from textfocus.core.settings import Output
from textfocus.methods.attribution import Attribution
from textfocus.models.base import Background, Removal, Subject


class Game:
    """The model's outputs when only some of a subject's players are present.

    `players` has each token's player, or -1 for a token that always stays. By default they are
    the example's groups, or else the text's tokens. With `background` texts, `removal` is not
    used, and the output is the mean over those texts.
    """

    def __init__(
        self,
        subject: Subject,
        output: Output = "logit",
        removal: Removal = "mask",
        players: np.ndarray | None = None,
        background: Sequence[str] = (),
    ):
        example = subject.example
        if players is None:
            each_token = np.where(example.is_text, example.is_text.cumsum() - 1, -1)
            players = each_token if example.groups is None else example.groups
        self.subject, self.players, self.size = subject, players, int(players.max()) + 1
        self.removals: list[Removal] = [*map(Background, background)] or [removal]
        self.has_background, self.model_calls = bool(background), 0
        self.output = output

    def __call__(self, present: np.ndarray) -> np.ndarray:
        """Return coalitions × classes. `present` is coalitions × players, and True keeps one."""
        return np.mean([self.play(present, removal) for removal in self.removals], axis=0)

    def play(self, present: np.ndarray, removal: Removal) -> np.ndarray:
        """Return the outputs under just one of `removals`, where a call gives their mean."""
        self.model_calls += len(present)
        return self.subject.evaluate(self.tokens(present), removal, self.output)

    def tokens(self, present: np.ndarray) -> np.ndarray:
        """Turn coalitions × players into coalitions × tokens."""
        return present[:, self.players] | (self.players < 0)

    def ends(self) -> np.ndarray:
        """Return two rows of outputs: with every player, and with none."""
        return ends_of([self])[0]

    def of_targets(self, values: np.ndarray) -> np.ndarray:
        """Keep the columns of the classes that are explained."""
        return values[:, list(self.subject.example.targets)]

    def attribution(self, values: np.ndarray) -> Attribution:
        """Make the result from players × targets. A player's tokens share its value evenly."""
        playing = self.players >= 0
        shares = values.T / np.bincount(self.players[playing])
        return Attribution(np.where(playing, shares[:, self.players], 0), self.model_calls)


def ends_of(games: Sequence[Game]) -> list[np.ndarray]:
    """Return each game's `ends`, from shared batches. All need one model, output and removal."""
    subjects, (first, *others) = [game.subject for game in games], games[0].removals

    def evaluate(coalitions: list[bool], removal: Removal) -> list[np.ndarray]:
        present = [game.tokens(np.outer(coalitions, np.ones(game.size, bool))) for game in games]
        return subjects[0].evaluate_together(subjects, present, removal, games[0].output)

    by_removal = [evaluate([True, False], first), *(evaluate([False], other) for other in others)]
    for game in games:
        game.model_calls += 1 + len(game.removals)
    return [
        np.stack([own[0][0], np.mean([outputs[-1] for outputs in own], axis=0)])
        for own in zip(*by_removal, strict=True)
    ]
