"""Runs one job: `python -P launch.py LOG THREADS ATTEMPT`, with its description as JSON on stdin.

The library is loaded from around this file. Putting its parent folder on the path instead would,
for an installed wheel, leak all of site-packages into the job's conda environment.
"""

import ctypes
import importlib.util
import logging
import os
import runpy
import sys
from pathlib import Path
from typing import TextIO


def main() -> int:
    description = sys.stdin.buffer.read()
    status = runpy.run_path(str(Path(__file__).with_name("fork_server.py")))["run_in_fork"](
        description
    )
    return run(description) if status is None else status


def run(description: bytes) -> int:
    log_file, (threads, number) = Path(sys.argv[1]).absolute(), map(int, sys.argv[2:])
    load_cpp_runtime()
    _load_library()
    terminal = _send_output_to(log_file)

    from textfocus.core.locks import end_with_owner
    from textfocus.pipeline.attempts import attempt
    from textfocus.pipeline.jobs import Job
    from textfocus.pipeline.run_state import RunState

    end_with_owner()
    job = Job.model_validate_json(description)
    job.hardware = job.hardware.model_copy(update={"threads": threads})
    os.chdir(job.workdir)
    return attempt(job, number, RunState.of_environment(), log_file, terminal)


def load_cpp_runtime() -> None:
    """pip's torch would load the system's first, which may be too old for conda's packages."""
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if runtime.exists():
        ctypes.CDLL(str(runtime))


def _load_library() -> None:
    spec = importlib.util.spec_from_file_location(
        "textfocus", Path(__file__).resolve().parents[1] / "__init__.py"
    )
    assert spec is not None
    assert spec.loader is not None
    library = sys.modules["textfocus"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(library)


def _send_output_to(path: Path) -> TextIO:
    """Everything goes to the log. Our own progress and errors reach the terminal too.

    Returns the terminal.
    """
    from textfocus.core.progress import JOB_PREFIX, log

    terminal = os.fdopen(os.dup(2), "w", errors="replace")
    handler = logging.StreamHandler(terminal)
    handler.setFormatter(logging.Formatter(f"{JOB_PREFIX}%(message)s"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [handler, logging.StreamHandler(sys.stderr)]
    return terminal


if __name__ == "__main__":
    sys.exit(main())
