"""The Snakefile's `onstart`, `onsuccess` and `onerror`."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import link_or_copy
from textfocus.core.locks import lock
from textfocus.core.progress import JOB_PREFIX
from textfocus.experiments.base import Experiment
from textfocus.pipeline import fork_server
from textfocus.pipeline.job_graph import JobGraph
from textfocus.pipeline.jobs import PREPARED, RECORDS
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.run_state import SOME_METHODS_FAILED, RunState
from textfocus.ranking.arms import MAIN_DESIGN


class Handlers:
    """`surviving` gives the plan without the failed methods, and `reported` its experiments."""

    def __init__(
        self,
        workflow: Any,
        graph: JobGraph,
        state: RunState,
        results: Path,
        surviving: Callable[[], Plan],
        reported: Callable[[], list[Experiment]],
    ):
        self._workflow, self._graph, self._state = workflow, graph, state
        self._surviving, self._results = surviving, results
        self._reported = reported
        self._snapshot = self._results / ".before"

    def start(self) -> None:
        """Lock the results, and keep each task's mosaics and their sources in case of a refusal."""
        try:
            self._lock = lock(self._results, "workflow", remedy="another `results` folder")
        except TextFocusError as error:
            sys.exit(f"Error: {error}")
        self._state.allow_retries(self._workflow.execution_settings.retries)
        if sys.platform == "linux" and self._workflow.local_exec:  # elsewhere torch cannot fork
            os.environ.setdefault(fork_server.FOLDER, str(self._state.folder))
        shutil.rmtree(self._snapshot, ignore_errors=True)
        shards = self._results.glob(f"mosaics/*/{MAIN_DESIGN}/*.parquet")
        for task in {shard.parents[1].name for shard in shards}:
            for folder in _folders_of(task):
                if (source := self._results / folder).exists():
                    kept = self._snapshot / task / folder
                    shutil.copytree(source, kept, copy_function=link_or_copy)

    def succeed(self) -> None:
        """Beside a new report, leave no table of another config. End with 3 if a method failed."""
        self._tidy()
        if cause := self._state.cause_to_stop():
            sys.exit(f"{JOB_PREFIX}error: {cause}")
        plan = self._surviving()
        if self._graph.was_scheduled(self._results / "report.html"):
            for file in filter(Path.exists, plan.unreported_files(self._reported())):
                (self._results / "outdated").mkdir(exist_ok=True)
                file.replace(self._results / "outdated" / file.name)
        for key, cause in plan.failures.items():
            print(f"{JOB_PREFIX}error: {key} failed, and is left out: {cause}", file=sys.stderr)
        if plan.failures:
            sys.exit(SOME_METHODS_FAILED)

    def fail(self) -> None:
        """Put back the tasks whose data, labels or model were refused."""
        for task in self._state.refused_tasks():
            for folder in _folders_of(task) if (self._snapshot / task).exists() else ():
                shutil.rmtree(self._results / folder, ignore_errors=True)
                if (kept := self._snapshot / task / folder).exists():
                    os.renames(kept, self._results / folder)
        self._tidy()

    def _tidy(self) -> None:
        shutil.rmtree(self._snapshot, ignore_errors=True)
        for placeholder in self._state.placeholders():
            placeholder.unlink(missing_ok=True)
        self._graph.restore_times()


def _folders_of(task: str) -> list[Path]:
    return [Path(top, name, task) for top in ("", RECORDS) for name in PREPARED]
