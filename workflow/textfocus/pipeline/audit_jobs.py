"""The files and settings of the audit's jobs. They lie apart from a ranking's, under `audit/`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json
from textfocus.pipeline.plan import Plan
from textfocus.tasks.settings import TaskSettings

FOLDER = "audit"
TABLES = ("predictions", "words", "mistakes")
# As in `versions`: raise a number when the step gives other results for the same input.
VERSIONS = {"fetch_rows": 2, "explain_rows": 2, "measure_words": 2}


class AuditJobs:
    """Nothing is checked until a job is asked for, since most runs make no audit."""

    def __init__(self, plan: Plan):
        self._plan, self.settings = plan, plan.config.audit
        self.folder = plan.results / FOLDER
        self.file = self.folder / "plan.json"  # what is known only once the model has been seen

    @property
    def task_name(self) -> str:
        tasks = list(self._plan.config.tasks)
        if self.settings.task is None and tasks[1:]:
            raise TextFocusError(f"audit.task: name the task to audit, one of {', '.join(tasks)}.")
        return self.settings.task or tasks[0]

    @property
    def task(self) -> TaskSettings:
        return self._plan.task(self.task_name)

    def model_file(self) -> Path:
        trained = self._plan.model_file(self.task_name)
        return trained if self.task.fine_tune else self.folder / "model.json"

    def probes(self) -> list[Path]:
        return self._plan.probes(self.task_name, self.model_file())

    def verdict_files(self) -> list[Path]:
        """They are read if they exist, and never made for the audit's sake."""
        names = () if self.settings.method else ("verdict.json", "run.json")
        return [self._plan.results / name for name in names]

    def planning_settings(self) -> dict[str, Any]:
        name, methods = self.settings.method, self._plan.config.methods
        method = name and {"method": name}
        if name in methods:
            method = methods[name].model_dump(mode="json", exclude_unset=True, exclude={"mosaics"})
        return {
            "task": self.task_name,
            "labels": self.task.labels,
            "method": method,
            "shard_rows": self.settings.shard_rows,
            "seed": self._plan.config.seed,
        }

    def shards(self, finished: Callable[[Path], Path]) -> list[Path]:
        """`finished` waits for the plan."""
        ranges = read_json(finished(self.file))["shards"]
        return [self.folder / "shards" / f"{start}-{stop}.parquet" for start, stop in ranges]

    def planned(self, *keys: str) -> dict[str, Any]:
        """Jobs take these as settings, so that a new plan with the same values outdates none."""
        content = read_json(self.file) if self.file.exists() else {}
        found = {key: content.get(key, {}) for key in keys}
        return found | {"seed": self._plan.config.seed}

    def method_version(self) -> dict[str, int]:
        return self._plan.method_version(self.planned("method")["method"].get("method", ""))

    def method_sources(self) -> list[Path]:
        return self._plan.sources.of_method(self.planned("method")["method"])
