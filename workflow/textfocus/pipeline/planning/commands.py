"""What goes into the jobs' shell commands."""

import json
import shlex
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from textfocus.core.hashing import checksum
from textfocus.core.locking import GPU_LOCKS, GPU_REQUIRED
from textfocus.pipeline.config import Config, Hardware
from textfocus.pipeline.planning.sources import LIBRARY


def shell_prelude(config: Config, python: str, is_local: bool) -> str:
    """Defines `step`, `$hardware` and `$mirror`. As no rule's params, they rerun no job."""
    launch = shlex.join([python, "-P", str(LIBRARY / "pipeline" / "steps" / "launch.py")])
    hardware = as_json(config.model_dump(include=set(Hardware.model_fields)))
    # On a cluster, the scheduler hands out the GPUs.
    gpu_locks = str(Path(config.results, "logs")) if is_local else ""
    return (
        f"set -euo pipefail; hardware={shlex.quote(hardware)}; "
        # Snakemake holds the other libraries to a job's threads, but does not know of polars.
        f"export POLARS_MAX_THREADS=$OMP_NUM_THREADS {GPU_LOCKS}={shlex.quote(gpu_locks)}; "
        f"export {GPU_REQUIRED}={'yes' if config.environment == 'gpu' else ''}; "
        f"mirror={shlex.quote(as_json(config.mirror))}; "
        f'step() {{ {launch} "$@"; }}; '
    )


def fingerprint(path: Path | str | None) -> str | None:
    """Changes with a user's file or folder.

    It stands in for a rule's `input`, where Snakemake would read a path's braces as wildcards.
    """
    return checksum(Path(path), quick=True) if path and Path(path).exists() else None


def as_json(value: Any, without: str = "") -> str:
    """Settings as one argument of a job's command."""
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude={without}, exclude_none=True)
    return json.dumps(value)
