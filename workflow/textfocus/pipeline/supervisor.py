"""What happens around a run's jobs: its lock, the undoing of a refused run, and failed methods."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from textfocus.core.errors import TextFocusError
from textfocus.core.locks import lock, try_lock
from textfocus.core.progress import JOB_PREFIX
from textfocus.pipeline import fork_server
from textfocus.pipeline.jobs import RECORDS
from textfocus.pipeline.plan import Plan
from textfocus.ranking.arms import MAIN_DESIGN

# Holds the keys of the arms that have failed in this run, each with its cause. It is URL-encoded,
# since Snakemake may put it into a cluster job's command without quoting it for the shell.
FAILURES = "TEXTFOCUS_FAILURES"
# Snakemake's exit status where some methods failed, and the others are ranked.
SOME_METHODS_FAILED = 3

_PREPARED = ("tasks", "predictions", "pools", "mosaics")
_METHOD_RULES = ("attribute_mosaics", "import_attributions", "attribute_shortcuts")


def earlier_failures() -> dict[str, str]:
    return dict(parse_qsl(os.environ.get(FAILURES, "")))


class Supervisor:
    """Its three methods are the Snakefile's `onstart`, `onsuccess` and `onerror`."""

    def __init__(self, workflow: Any, plan: Plan):
        self._workflow, self._plan, self._results = workflow, plan, plan.results
        self._backup = self._results / ".before"

    def start(self) -> None:
        """Lock the results, and copy the mosaics that this run will replace, with their sources."""
        try:
            self._lock = lock(self._results, "workflow", remedy="another `results` folder")
        except TextFocusError as error:
            sys.exit(f"Error: {error}")
        self._allow_fork_servers()
        shutil.rmtree(self._backup, ignore_errors=True)
        for task in self._prepared_tasks(self._workflow.dag.needrun_jobs()):
            if any(self._results.glob(f"mosaics/{task}/{MAIN_DESIGN}/*.parquet")):
                for folder in _folders_of(task):
                    if (self._results / folder).exists():
                        shutil.copytree(self._results / folder, self._backup / task / folder)

    def succeed(self) -> None:
        """Beside a new report, leave no table that was made for another config."""
        shutil.rmtree(self._backup, ignore_errors=True)
        if any(job.rule.name == "render_report" for job in self._workflow.dag.finished_jobs):
            for file in filter(Path.exists, self._plan.unreported_files()):
                (self._results / "outdated").mkdir(exist_ok=True)
                file.replace(self._results / "outdated" / file.name)

    def fail(self) -> None:
        """Put back the tasks that were refused. If only methods failed, go on without them."""
        scheduler = self._workflow.scheduler
        failed = [] if scheduler._user_kill else list(scheduler.failed)
        for task in self._prepared_tasks(failed):
            for folder in _folders_of(task) if (self._backup / task).exists() else ():
                shutil.rmtree(self._results / folder, ignore_errors=True)
                if (self._backup / task / folder).exists():
                    os.renames(self._backup / task / folder, self._results / folder)
        shutil.rmtree(self._backup, ignore_errors=True)
        if failed and all(job.rule.name in _METHOD_RULES for job in failed):
            self._go_on_without({_key(job.wildcards): _cause(Path(job.log[0])) for job in failed})

    def _allow_fork_servers(self) -> None:
        """For local jobs, until this process ends. Only on Linux does torch survive a fork."""
        if (
            sys.platform == "linux"
            and self._workflow.local_exec
            and fork_server.FOLDER not in os.environ
        ):
            self._servers = tempfile.TemporaryDirectory(
                prefix="textfocus-", ignore_cleanup_errors=True
            )
            self._owner = try_lock(Path(self._servers.name, fork_server.OWNER))
            os.environ[fork_server.FOLDER] = self._servers.name

    def _go_on_without(self, failures: dict[str, str]) -> None:
        """Repeat the command. Only now, after every retry, is it known what the tables can hold."""
        has_tables = any(job.rule.name == "rank_methods" for job in self._workflow.dag.jobs)
        is_command = "snakemake" in Path(sys.argv[0]).parts[-2:]  # not a script that calls its API
        if not has_tables or not is_command or all(map(self._plan.has_failed, failures)):
            return
        self._lock.close()
        status = subprocess.call(
            [sys.executable, "-P", "-m", "snakemake", "--nolock", *sys.argv[1:]],
            cwd=self._workflow.workdir_init,
            env=os.environ | {FAILURES: urlencode(self._plan.failures | failures, quote_via=quote)},
        )
        if status in (0, SOME_METHODS_FAILED):
            for key, cause in failures.items():
                print(f"{JOB_PREFIX}error: {key} failed, and is left out: {cause}", file=sys.stderr)
            sys.exit(SOME_METHODS_FAILED)

    def _prepared_tasks(self, jobs: Any) -> set[str]:
        """The tasks whose ranked mosaics these jobs lead up to."""
        folders = [self._results / name for name in _PREPARED]
        return {
            job.wildcards.task
            for job in jobs
            if job.wildcards.get("design") in (None, MAIN_DESIGN)
            and any(Path(file).is_relative_to(folder) for file in job.output for folder in folders)
        }


def _folders_of(task: str) -> list[Path]:
    return [Path(top, name, task) for top in ("", RECORDS) for name in _PREPARED]


def _key(wildcards: Any) -> str:
    return f"{wildcards.task}/{wildcards.get('design') or 'shortcuts'}/{wildcards.variant}"


def _cause(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    errors = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
    stopped = f"its job was stopped, perhaps for lack of memory or time. See {log.resolve()}."
    return errors[-1] if errors else stopped
