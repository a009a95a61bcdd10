"""Drive the Snakemake workflow for `run` and `audit`, and tell the user what matters of it."""

import errno
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from textfocus.audits.options import holds_audit
from textfocus.cli import outlook
from textfocus.core.errors import TextFocusError
from textfocus.core.files import cannot_write, read_json, write_text
from textfocus.core.locks import OWNER_LOCK, lock, lock_file
from textfocus.core.progress import JOB_PREFIX, TERMINAL_PREFIX, log
from textfocus.core.terminal import printable, writable
from textfocus.pipeline import LIBRARY
from textfocus.pipeline.config import CONFIG_FORMAT, load_config
from textfocus.pipeline.jobs import RECORDS
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.run_state import JUST_CHECKED, SOME_METHODS_FAILED
from textfocus.report.commands import BY_COMMAND, Invocation

TASK = "data"

_CONFIG_FILE, _LOG_FILE = "textfocus.json", "logs/snakemake.log"
# The config waits here until the data, the labels and the model have been accepted.
REQUEST_FILE = "logs/request.json"
_LOCK = "run"
_FULL_DISK_BYTES = 2**20
# Those of profiles/default, and no profile of the user's.
_FLAGS = (
    *("--nolock", "--ignore-incomplete", "--rerun-triggers", "mtime", "--scheduler", "greedy"),
    *("--profile", "none", "--workflow-profile", "none"),
)
_OUTPUTS = (
    "attributions charts exports mosaics outdated pools predictions premise records scores tables "
    "tasks report.html run.json verdict.json"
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
    """Rank the methods of this config in `folder`, and print the ranking."""
    plan = plan_of(config, folder)
    plan.choose_experiments((), lambda _: False)  # refuses one that cannot run
    shared = (RECORDS, "tables") if holds_audit(folder) else ()
    outputs = [name for name in _OUTPUTS.split() if name not in shared]
    is_ours = any((folder / name).exists() for name in (_CONFIG_FILE, _LOG_FILE))
    with claim_folder(folder, "run", () if is_ours else outputs):
        write_request(folder, config)
        variables = {BY_COMMAND: started.model_dump_json()}
        snakemake = partial(run_snakemake, folder, _LOG_FILE, plan.config.threads)
        log.info("Reading the data, and running the model on as much of it as the mosaics need.")
        snakemake("export_mosaics", REQUEST_FILE, variables)
        (folder / REQUEST_FILE).replace(folder / _CONFIG_FILE)
        mosaics = plan.ranked_mosaics(TASK)[-1]
        show(outlook.describe_data(folder / "tasks" / TASK / "rows.parquet", mosaics))
        if only_export:
            show([f"Mosaics: {folder / 'exports' / TASK}.parquet"])
            return
        estimate = outlook.TimeLeft(plan, mosaics)
        snakemake("all", _CONFIG_FILE, variables | {JUST_CHECKED: "yes"}, estimate.report)
        show(outlook.describe_results(plan, started))
        if failures := read_json(folder / "run.json")["failures"]:
            causes = (f"{key.split('/')[-1]} failed: {cause}" for key, cause in failures.items())
            raise TextFocusError(" ".join([*causes, "The other methods are ranked above."]))


def plan_of(config: dict[str, Any], folder: Path) -> Plan:
    """The same plan as the Snakefile's, with paths that hold from here. It checks the config."""
    return Plan(load_config(config).model_copy(update={"results": str(folder)}))


def write_request(folder: Path, config: dict[str, Any]) -> None:
    """Snakemake will run in `folder`, and its jobs here, where the paths hold as typed."""
    here = os.path.relpath(Path.cwd(), folder.resolve())
    content = {"format_version": CONFIG_FORMAT, "relative_to": here, **config}
    write_text(folder / REQUEST_FILE, json.dumps(content, indent=1) + "\n")


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(writable(printable(line)), flush=True)


def claim_folder(folder: Path, command: str, foreign: Iterable[str]) -> TextIO:
    """Lock the folder. `foreign` are files that the command would overwrite, but never made."""
    for name in foreign:
        if (folder / name).exists():
            raise TextFocusError(
                f"{folder / name} is not from `textfocus {command}`. Use another --out."
            )
    return lock(folder, _LOCK, remedy="another --out")


def run_snakemake(
    folder: Path,
    log_name: str,
    cores: int,
    target: str,
    config_file: str,
    variables: dict[str, str] | None = None,
    after_line: Callable[[], None] = lambda: None,
) -> None:
    """Make the target in a folder that is claimed. Snakemake and its jobs end with this process."""
    in_wheel = LIBRARY / "_workflow" / "Snakefile"
    snakefile = in_wheel if in_wheel.exists() else LIBRARY.parents[1] / "Snakefile"
    command = [sys.executable, "-P", "-m", "snakemake", target, "--snakefile", str(snakefile)]
    command += ["--cores", str(cores), "--configfile", config_file, *_FLAGS]
    owner = {OWNER_LOCK: str(lock_file(folder, _LOCK).absolute())}
    options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    options |= {"cwd": folder, "env": os.environ | owner | (variables or {})}
    log_file, errors = folder / log_name, []
    with subprocess.Popen(command, encoding="utf-8", errors="replace", **options) as child:
        try:
            for line in child.stdout or ():
                errors += _relay(line, log_file)
                if line.startswith(("Job stats", "Finished job")):
                    after_line()
        except Exception:  # such as a full disk, which leaves nobody to read what it prints
            child.kill()
            raise
    if child.returncode in (0, SOME_METHODS_FAILED):
        return
    if shutil.disk_usage(folder).free < _FULL_DISK_BYTES:  # which Snakemake reports in many ways
        errors.insert(0, str(cannot_write(folder, OSError(os.strerror(errno.ENOSPC)))))
    raise TextFocusError(errors[-1] if errors else f"the workflow failed. See {log_file}.")


def _relay(line: str, log_file: Path) -> list[str]:
    """Show or keep a line of Snakemake's output, and return the error that it reports, if any."""
    if line.startswith(TERMINAL_PREFIX):
        log.error("  %s", printable(line.removeprefix(TERMINAL_PREFIX).rstrip()))
        return []
    try:
        with log_file.open("a", encoding="utf-8") as file:
            file.write(line)
    except OSError as error:
        raise cannot_write(log_file, error) from None
    if line.startswith(f"{JOB_PREFIX}error: "):
        return [line.removeprefix(f"{JOB_PREFIX}error: ").strip()]
    if line.startswith(JOB_PREFIX):
        log.info("  %s", printable(line.removeprefix(JOB_PREFIX).strip()))
    return []
