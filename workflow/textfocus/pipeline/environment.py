"""Where and how a run's jobs start: their Python, their folder, their variables and resources."""

import hashlib
import shlex
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json
from textfocus.core.hashes import checksum
from textfocus.core.locks import GPU_LOCKS, GPU_REQUIRED, OWNER_LOCK
from textfocus.pipeline import LIBRARY
from textfocus.pipeline.config import Config
from textfocus.pipeline.fork_server import OWNER
from textfocus.pipeline.jobs import Job, absolute
from textfocus.pipeline.run_state import RunState
from textfocus.tasks.model_files import Hardware, as_fetched

_LIGHT_MB, _LIGHT_MINUTES = 2000, 30
_GIVING_UP_MB = 1000
# Every rule's memory has room for weights of this size, as DistilBERT's or BERT's are.
_INCLUDED_WEIGHTS_MB = 500

Resources = dict[str, Callable[..., int]]


class JobEnvironment:
    """`conda_file` is the environment's file if jobs run in conda, and not in this Python."""

    def __init__(self, config: Config, state: RunState, conda_file: Path | None):
        self._config, self._state, self._conda_file = config, state, conda_file

    def job(self, **fields: Any) -> Job:
        """The job with these fields. If it runs in another folder, our paths are made absolute."""
        config = self._config
        fields |= {"results": Path(config.results), "workdir": Path(config.relative_to)}
        hardware = Hardware(**{name: getattr(config, name) for name in Hardware.model_fields})
        placed = fields if config.relative_to == "." else absolute(fields)
        return Job(**placed, hardware=hardware, packages=self.packages)

    @cached_property
    def packages(self) -> str:
        """A digest of the installed packages and their versions."""
        if self._conda_file:
            return checksum(self._conda_file)
        names = {one.name for folder in sys.path for one in Path(folder).glob("*.*-info")}
        return hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()

    def shell_prelude(self, is_local: bool) -> str:
        """Shell code that defines the function `step`, which every rule calls."""
        python = "python" if self._conda_file else sys.executable
        launch = shlex.join([python, "-P", str(LIBRARY / "pipeline" / "launch.py")])
        variables = {
            # On a cluster, the scheduler hands out the GPUs, and ends the jobs.
            GPU_LOCKS: Path(self._config.results, "logs").absolute() if is_local else "",
            OWNER_LOCK: self._state.folder / OWNER if is_local else "",
            GPU_REQUIRED: "yes" if self._config.environment == "gpu" else "",
        }
        exports = " ".join(f"{name}={shlex.quote(str(one))}" for name, one in variables.items())
        # Snakemake holds the other libraries to a job's threads, but does not know of polars.
        exports += " POLARS_MAX_THREADS=$OMP_NUM_THREADS"
        return f'set -euo pipefail; export {exports}; step() {{ {launch} "$@"; }}; '

    def light_resources(self) -> Resources:
        """For a rule that loads no model, and runs on the submitting machine."""
        return {
            "mem_mb": lambda _, attempt: _doubled(_LIGHT_MB, attempt),
            "runtime": lambda _, attempt: _doubled(_LIGHT_MINUTES, attempt),
            "attempt": lambda _, attempt: attempt,
        }

    def model_resources(
        self, mem_mb: int, minutes: int, weight_copies: float = 1.5, uses_gpu: bool = True
    ) -> Resources:
        """For a rule whose input `model` is loaded. Each retry doubles its memory and time.

        `mem_mb` suits a small model. A larger one adds `weight_copies` times its further weights.
        An attempt that only gives a method up asks for little, and for no GPU.
        """

        def memory(_: Any, input: Any, attempt: int) -> int:
            further = max(0, self._weights_mb(input.get("model")) - _INCLUDED_WEIGHTS_MB)
            wanted = _doubled(mem_mb + weight_copies * further, attempt)
            return wanted if works(attempt) else _GIVING_UP_MB

        def works(attempt: int) -> bool:
            return attempt <= self._state.tries

        has_gpu = uses_gpu and self._config.environment == "gpu"
        return {
            "mem_mb": memory,
            "runtime": lambda _, attempt: _doubled(minutes, attempt if works(attempt) else 1),
            "gpu": lambda _, attempt: int(has_gpu and works(attempt)),
            "attempt": lambda _, attempt: attempt,
        }

    def _weights_mb(self, model_file: str | None) -> float:
        """0 until the model has been fetched, and for a function."""
        try:
            model = read_json(Path(model_file)) if model_file else {}
        except (OSError, TextFocusError):
            return 0
        return as_fetched(model).get("bytes", 0) / 1e6


def _doubled(amount: float, attempt: int) -> int:
    return round(amount * 2 ** (attempt - 1))
