"""Runs one job: `python -P launch.py LOG THREADS`, with its description as JSON on the input.

The library is loaded from around this file. Putting its parent folder on the path instead would,
for an installed wheel, leak all of site-packages into the job's conda environment.
"""

import ctypes
import importlib.util
import logging
import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any


def main() -> int:
    description = sys.stdin.buffer.read()
    status = runpy.run_path(str(Path(__file__).with_name("fork_server.py")))["run_in_fork"](
        description
    )
    return run(description) if status is None else status


def run(description: bytes) -> int:
    log_file, threads = Path(sys.argv[1]), int(sys.argv[2])
    load_cpp_runtime()
    library = _load_library()
    log = _send_output_to(log_file)
    try:
        from textfocus.pipeline.jobs import Job
        from textfocus.pipeline.steps.runner import run_job

        job = Job.model_validate_json(description)
        job.hardware = job.hardware.model_copy(update={"threads": threads})
        run_job(job)
    except library.TextFocusError as error:
        log.error("error: %s", error)
        return 1
    except Exception as error:
        traceback.print_exc()
        cause = traceback.format_exception_only(error)[-1].strip().partition("\n")[0]
        log.error("error: %s. The traceback is in %s.", cause.rstrip("."), log_file.resolve())
        return 1
    return 0


def load_cpp_runtime() -> None:
    """pip's torch would load the system's first, which may be too old for conda's packages."""
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if runtime.exists():
        ctypes.CDLL(str(runtime))


def _load_library() -> Any:
    spec = importlib.util.spec_from_file_location(
        "textfocus", Path(__file__).resolve().parents[1] / "__init__.py"
    )
    assert spec is not None
    assert spec.loader is not None
    library = sys.modules["textfocus"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(library)
    return library


def _send_output_to(path: Path) -> logging.Logger:
    """Everything goes to the log. Our own progress and errors reach the terminal too."""
    from textfocus.core.progress import JOB_PREFIX, log

    terminal = logging.StreamHandler(os.fdopen(os.dup(2), "w", errors="replace"))
    terminal.setFormatter(logging.Formatter(f"{JOB_PREFIX}%(message)s"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [terminal, logging.StreamHandler(sys.stderr)]
    return log


if __name__ == "__main__":
    sys.exit(main())
