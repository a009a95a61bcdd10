"""Drive the Snakemake workflow for `textfocus run`, and tell the user what matters of it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from textfocus.cli import outlook
from textfocus.core.errors import TextFocusError
from textfocus.core.files import write_text
from textfocus.core.locking import lock
from textfocus.core.progress import JOB_PREFIX, log
from textfocus.core.terminal import printable, writable
from textfocus.pipeline.config import CONFIG_FORMAT, load_config
from textfocus.pipeline.planning.plan import Plan
from textfocus.pipeline.planning.runs import MAIN_DESIGN
from textfocus.pipeline.planning.sources import LIBRARY

TASK = "data"

_CONFIG_FILE = "textfocus.json"
_OUTPUTS = (
    "attributions charts exports mosaics pools predictions premise scores tables tasks "
    "report.html run.json verdict.json"
)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_workflow(config: dict[str, Any], folder: Path, only_export: bool) -> None:
    # The same plan as the Snakefile's, with paths that hold from here.
    plan = Plan(load_config(config).model_copy(update={"results": str(folder)}))
    with _claimed(folder):
        stored = json.dumps({"format_version": CONFIG_FORMAT, **config}, indent=1)
        write_text(folder / _CONFIG_FILE, stored + "\n")
        log.info("Reading the data, and classifying as much of it as the mosaics need.")
        _snakemake(folder, "export_mosaics", plan.config.threads)
        mosaics = Path(plan.mosaics(TASK, MAIN_DESIGN, 0, plan.task(TASK).mosaics)[-1])
        _show(outlook.describe_data(folder / "tasks" / TASK / "rows.parquet", mosaics))
        if only_export:
            _show(iter([f"Mosaics: {folder / 'exports' / TASK}.parquet"]))
            return
        estimate = outlook.TimeLeft(plan, mosaics)
        _snakemake(folder, "all", plan.config.threads, after_line=estimate.report)
        _show(outlook.describe_results(plan))


def _show(lines: Iterator[str]) -> None:
    for line in lines:
        print(writable(printable(line)), flush=True)


def _claimed(folder: Path) -> TextIO:
    if not (folder / _CONFIG_FILE).exists():
        for name in _OUTPUTS.split():
            if (folder / name).exists():
                raise TextFocusError(
                    f"{folder / name} is not from `textfocus run`. Use another --out."
                )
    return lock(folder, "run", remedy="another --out")


def _snakemake(
    folder: Path, target: str, cores: int, after_line: Callable[[], None] = lambda: None
) -> None:
    in_wheel = LIBRARY / "_workflow" / "Snakefile"
    snakefile = in_wheel if in_wheel.exists() else LIBRARY.parents[1] / "Snakefile"
    command = [sys.executable, "-P", "-m", "snakemake", target, "--snakefile", str(snakefile)]
    command += [
        "--cores",
        str(cores),
        "--nolock",
        "--rerun-incomplete",
        "--configfile",
        _CONFIG_FILE,
    ]
    command += ["--profile", "none", "--workflow-profile", "none"]
    log_file, errors = folder / "logs" / "snakemake.log", []
    output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        log_file.open("a", encoding="utf-8") as record,
        subprocess.Popen(
            command, cwd=folder, encoding="utf-8", errors="replace", **output
        ) as child,
    ):
        for line in child.stdout or ():
            record.write(line)
            if line.startswith(f"{JOB_PREFIX}error: "):
                errors.append(line.removeprefix(f"{JOB_PREFIX}error: ").strip())
            elif line.startswith(JOB_PREFIX):
                log.info("  %s", printable(line.removeprefix(JOB_PREFIX).strip()))
            elif line.startswith(("Job stats", "Finished job")):
                after_line()
    if child.returncode:
        raise TextFocusError(errors[0] if errors else f"the workflow failed. See {log_file}.")
