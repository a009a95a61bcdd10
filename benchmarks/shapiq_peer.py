"""shapiq's estimators, in a Python of their own: it needs 3.12, and the project does not need it.

    python3.12 -m venv /some/folder && /some/folder/bin/pip install "shapiq[proxy,shapleig]==1.8.0"

This file is both ends of the pipe, over which shapiq asks for the model's outputs.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

# Each class, with what makes it estimate Shapley values from pairs. The rest are its defaults.
ESTIMATORS: dict[str, dict[str, Any]] = {
    "KernelSHAP": {"pairing_trick": True},
    "LeverageSHAP": {},
    "OddSHAP": {},
    # With their default, XGBoost, these two were off by twice the values' size.
    "RegressionMSR": {"index": "SV", "proxy_model": "lightgbm"},
    "ProxySHAP": {"index": "SV", "max_order": 1, "proxy_model": "lightgbm"},
    # As its manual advises for hundreds of calls.
    "ShaplEIG": {"refit": "decaying", "warmstart": True, "show_progress": False},
}


class Shapiq:
    def __init__(self, python: str):
        self._pipe, other_end = Pipe()
        with other_end:
            number = other_end.fileno()
            command = [python, "-I", __file__, str(number)]
            subprocess.Popen(command, pass_fds=[number], stdout=subprocess.DEVNULL)

    def values(
        self, name: str, game: Callable[[np.ndarray], np.ndarray], players: int, calls: int
    ) -> tuple[np.ndarray, float]:
        """The Shapley values, and the processor's seconds apart from the game's."""
        self._pipe.send((name, players, calls))
        while isinstance(message := self._pipe.recv(), list):
            self._pipe.send(game(np.array(message, dtype=bool)).tolist())
        return np.array(message[0]), message[1]


def serve(pipe: Connection) -> None:
    from shapiq import approximator

    def game(present: np.ndarray) -> np.ndarray:
        pipe.send(np.atleast_2d(present).tolist())
        return np.array(pipe.recv())

    while True:
        try:
            name, players, calls = pipe.recv()
        except EOFError:
            return
        started = time.process_time()
        estimator = getattr(approximator, name)(players, random_state=0, **ESTIMATORS[name])
        found = estimator.approximate(calls, game)
        values = [float(found[player,]) for player in range(players)]
        pipe.send((values, time.process_time() - started))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
