"""Drive the Snakemake workflow for `run` and `audit`, and tell the user what matters of it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from textfocus.cli import outlook
from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_text
from textfocus.core.locks import lock
from textfocus.core.progress import JOB_PREFIX, log
from textfocus.core.terminal import printable, writable
from textfocus.pipeline import LIBRARY
from textfocus.pipeline.audit_plan import FOLDER, TABLES
from textfocus.pipeline.config import CONFIG_FORMAT, load_config
from textfocus.pipeline.jobs import RECORDS
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.supervisor import SOME_METHODS_FAILED
from textfocus.report.commands import BY_COMMAND, Invocation

TASK = "data"

_CONFIG_FILE, _LOG_FILE = "textfocus.json", "logs/snakemake.log"
# The config waits here until the data, the labels and the model have been accepted.
_REQUEST_FILE = "logs/request.json"
_OUTPUTS = (
    "attributions charts exports mosaics outdated pools predictions premise records scores tables "
    "tasks report.html run.json verdict.json"
)
# An audit has a config and a log of its own, so that it can share a folder with a run.
_AUDIT_CONFIG_FILE, _AUDIT_LOG_FILE = f"{FOLDER}/config.json", "logs/audit.log"
_AUDIT_OUTPUTS = (
    FOLDER,
    "audit.html",
    "explanations.parquet",
    *(f"tables/{n}.csv" for n in TABLES),
)


def cores_to_use(asked: int | None) -> int:
    if asked is not None:
        if asked < 1:
            raise TextFocusError("--cores must be at least 1.")
        return asked
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_workflow(
    config: dict[str, Any], folder: Path, only_export: bool, started: Invocation
) -> None:
    # The same plan as the Snakefile's, with paths that hold from here.
    plan = Plan(load_config(config).model_copy(update={"results": str(folder)}))
    plan.choose_experiments((), lambda _: False)  # refuses one that cannot run
    shared = (RECORDS, "tables") if _holds_audit(folder) else ()
    outputs = [name for name in _OUTPUTS.split() if name not in shared]
    is_ours = any((folder / name).exists() for name in (_CONFIG_FILE, _LOG_FILE))
    with _claimed(folder, "run", () if is_ours else outputs):
        _write_config(folder / _REQUEST_FILE, config)
        environment = {BY_COMMAND: started.model_dump_json()}
        snakemake = partial(_snakemake, folder, _LOG_FILE, plan.config.threads, environment)
        log.info("Reading the data, and running the model on as much of it as the mosaics need.")
        snakemake("export_mosaics", _REQUEST_FILE)
        (folder / _REQUEST_FILE).replace(folder / _CONFIG_FILE)
        mosaics = plan.ranked_mosaics(TASK)[-1]
        _show(outlook.describe_data(folder / "tasks" / TASK / "rows.parquet", mosaics))
        if only_export:
            _show([f"Mosaics: {folder / 'exports' / TASK}.parquet"])
            return
        estimate = outlook.TimeLeft(plan, mosaics)
        snakemake("all", _CONFIG_FILE, estimate.report)
        _show(outlook.describe_results(plan, started))
        if failures := read_json(folder / "run.json")["failures"]:
            causes = (f"{key.split('/')[-1]} failed: {cause}" for key, cause in failures.items())
            raise TextFocusError(" ".join([*causes, "The other methods are ranked above."]))


def run_audit(config: dict[str, Any], folder: Path) -> None:
    threads = Plan(load_config(config).model_copy(update={"results": str(folder)})).config.threads
    with _claimed(folder, "audit", () if _holds_audit(folder) else _AUDIT_OUTPUTS):
        _write_config(folder / _REQUEST_FILE, config)
        _snakemake(folder, _AUDIT_LOG_FILE, threads, {}, "audit", _REQUEST_FILE)
        (folder / _REQUEST_FILE).replace(folder / _AUDIT_CONFIG_FILE)
        summary = read_json(folder / FOLDER / "summary.json")
        _show([summary["method"], *summary["findings"], *summary["cautions"]])
        _show([f"Page: {folder / 'audit.html'}"])


def _holds_audit(folder: Path) -> bool:
    return (folder / _AUDIT_LOG_FILE).exists() or (folder / RECORDS / FOLDER).exists()


def _write_config(path: Path, config: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": CONFIG_FORMAT, **config}, indent=1) + "\n")


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(writable(printable(line)), flush=True)


def _claimed(folder: Path, command: str, foreign: Iterable[str]) -> TextIO:
    """`foreign` are the files that the command would overwrite, and cannot have made."""
    for name in foreign:
        if (folder / name).exists():
            raise TextFocusError(
                f"{folder / name} is not from `textfocus {command}`. Use another --out."
            )
    return lock(folder, "run", remedy="another --out")


def _snakemake(
    folder: Path,
    log_name: str,
    cores: int,
    variables: dict[str, str],
    target: str,
    config_file: str,
    after_line: Callable[[], None] = lambda: None,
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
        config_file,
    ]
    command += ["--profile", "none", "--workflow-profile", "none"]
    log_file, errors = folder / log_name, []
    output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = os.environ | variables
    with (
        log_file.open("a", encoding="utf-8") as record,
        subprocess.Popen(
            command, cwd=folder, env=environment, encoding="utf-8", errors="replace", **output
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
    if child.returncode not in (0, SOME_METHODS_FAILED):
        raise TextFocusError(errors[-1] if errors else f"the workflow failed. See {log_file}.")
