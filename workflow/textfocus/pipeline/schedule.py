"""Make Snakemake judge a job by its records, in place of time stamps and `.snakemake/`.

Snakemake has no setting for this, so its job graph is subclassed. It still finds the jobs that
follow from an outdated one, and schedules them all.
"""

from pathlib import Path
from typing import Any

import snakemake.workflow
from snakemake.dag import DAG
from snakemake.iocontainers import Wildcards
from snakemake.jobs import Reason

from textfocus.core.errors import TextFocusError
from textfocus.pipeline.jobs import Job, read_record
from textfocus.pipeline.supervisor import earlier_failures


class _RecordedReason(Reason):
    """Snakemake runs a job whose reason is true."""

    def __init__(self, job: Any):
        super().__init__()
        self._job = job

    def __bool__(self) -> bool:
        # A running job stays in the graph, though it may already have written its records.
        started = self._job in self._job.dag._running
        return not self.finished and bool(self.forced or started or self._cause())

    def __str__(self) -> str:
        if self.updated_input_run and not self.forced:
            return "An earlier job makes its input anew"
        return self._cause() or "Forced execution"

    def get_names(self) -> list[str]:
        return ["results that are missing or outdated"]

    def is_provenance_triggered(self) -> bool:
        return False

    def _cause(self) -> str | None:
        self.no_metadata = self.outdated_metadata = False  # or Snakemake would warn of them
        # A job that waits for a checkpoint is judged again once its input is known.
        return None if self._job.incomplete_input_expand else self._job.params.job.why_outdated()


class _RecordedDAG(DAG):
    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        if earlier_failures():  # the command is being repeated, and has already forced its jobs
            self.forcerules.clear()
            self.forcefiles.clear()

    def reason(self, job: Any) -> Any:
        if job not in self._reason and isinstance(job.params.get("job"), Job):
            self._reason[job] = _RecordedReason(job)
        return super().reason(job)

    async def update_checkpoint_dependencies(self, jobs: Any = None) -> bool:
        """Called with each finished job. If it gave what it gave before, later jobs are dropped."""
        if await super().update_checkpoint_dependencies(jobs):
            return True
        if not any(self._is_spared(later) for job in jobs or () for later in self.depending[job]):
            return False
        await self.postprocess()
        await super().update_checkpoint_dependencies()
        return True

    def _is_spared(self, job: Any) -> bool:
        waits = any(self.needrun(one) and not self.finished(one) for one in self._dependencies[job])
        return self.needrun(job) and not waits and not self.reason(job)


def schedule_by_records() -> None:
    """Call this while the Snakefile is parsed. Rules without a `job` param are left as they are."""
    # If a later Snakemake renamed these, nothing would fail, and old results would pass as new.
    hooks = [(snakemake.workflow, "DAG"), (DAG, "reason"), (DAG, "update_checkpoint_dependencies")]
    if not all(hasattr(owner, name) for owner, name in hooks):
        raise TextFocusError("this Snakemake is too new for textfocus. Install version 9.27.")
    snakemake.workflow.DAG = _RecordedDAG


def is_current(rules: Any, results: Path, path: Path, seen: set[Path]) -> bool:
    """Whether asking for `path` would run no job. `seen` gathers the files that were checked."""
    if path in seen:
        return True
    seen.add(path)
    record = read_record(results, path)
    rule = next((rule for rule in rules if rule.is_producer(str(path))), None)
    if record is None or rule is None:
        return False
    wildcards, inputs = rule.get_wildcards(str(path)), [results / name for name in record.inputs]
    try:
        job = rule.params.job(Wildcards(fromdict=wildcards), {"all": inputs}, {"one": path})
    except TextFocusError:  # the config no longer has its task or method
        return False
    return not job.why_outdated() and all(is_current(rules, results, one, seen) for one in inputs)
