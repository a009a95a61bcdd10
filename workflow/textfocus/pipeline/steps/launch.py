"""Runs one step: `python -P launch.py MODULE.FUNCTION --log FILE --argument VALUE ...`.

The library is loaded from around this file. Putting its parent folder on the path instead would,
for an installed wheel, leak all of site-packages into the job's conda environment.
"""

import argparse
import ctypes
import importlib
import importlib.util
import logging
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter


def main() -> int:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("step")
    parser.add_argument("--log", type=Path, required=True)
    options, arguments = parser.parse_known_args()
    _load_cpp_runtime()
    library = _load_library()
    log = _send_output_to(options.log)
    try:
        module, _, name = options.step.rpartition(".")
        step = getattr(importlib.import_module(f"textfocus.pipeline.steps.{module}"), name)
        step(**_parse(step, arguments))
    except library.TextFocusError as error:
        log.error("error: %s", error)
        return 1
    except Exception as error:
        traceback.print_exc()
        cause = traceback.format_exception_only(error)[-1].strip().partition("\n")[0]
        log.error("error: %s. The traceback is in %s.", cause.rstrip("."), options.log.resolve())
        return 1
    return 0


def _load_cpp_runtime() -> None:
    """pip's torch would load the system's first, which may be too old for conda's packages."""
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if runtime.exists():
        ctypes.CDLL(str(runtime))


def _load_library() -> Any:
    spec = importlib.util.spec_from_file_location(
        "textfocus", Path(__file__).resolve().parents[2] / "__init__.py"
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


def _parse(step: Callable[..., None], arguments: list[str]) -> dict[str, Any]:
    """A flag for each of the step's parameters: paths and strings as they are, the rest as JSON."""
    parser = argparse.ArgumentParser(allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name, kind in get_type_hints(step).items():
        flag = "--" + name.replace("_", "-")
        if kind == list[Path]:
            parser.add_argument(flag, type=Path, nargs="*")
        elif kind in (Path, str):
            parser.add_argument(flag, type=kind)
        elif name != "return":
            parser.add_argument(flag, type=TypeAdapter(kind).validate_json)
    return vars(parser.parse_args(arguments))


if __name__ == "__main__":
    sys.exit(main())
