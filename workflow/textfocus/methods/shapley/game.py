"""Going: see `methods.attribution` for Estimate. Subjects remember their own outputs."""

import numpy as np

from textfocus.methods.attribution import Estimate
from textfocus.methods.shapley.exact import ValueFunction

__all__ = ["CachedGame", "Estimate"]


class CachedGame:
    def __init__(self, game: ValueFunction):
        self._game = game
        self.known: dict[bytes, np.ndarray] = {}

    def __call__(self, present: np.ndarray) -> np.ndarray:
        keys = [row.tobytes() for row in np.packbits(present, axis=1)]
        new = {key: index for index, key in enumerate(keys) if key not in self.known}
        if new:
            self.known.update(zip(new, self._game(present[list(new.values())]), strict=True))
        return np.array([self.known[key] for key in keys])
