"""Tell Snakemake which jobs are outdated, by their records and not by time stamps.

A rule takes its inputs from `JobGraph.reads`. If the job is current, they are all `ancient`, so
that no time stamp can trigger it. If it is not, it gains one more input: a new, empty file that is
named after the reason. Snakemake schedules the job for that file's sake, and `--dry-run` prints it.

Snakemake also runs every job that follows an outdated one. Outputs have the flag `update`, so that
such a job still finds its results, and ends at once if they fit their record after all.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from snakemake.io import ancient, unpack
from snakemake.settings.enums import RerunTrigger

from textfocus.pipeline.jobs import RECORDS, Files, Job, Reason, paths_of
from textfocus.pipeline.run_state import JUST_CHECKED, RunState

# An input of this name only orders two jobs. The step does not get it, and no record names it.
AFTER = "after"
NUMBERS = dict.fromkeys(("block", "start", "stop"), r"\d+")  # the wildcards that are numbers


@dataclass(eq=False)
class Work:
    """What a rule's jobs do. It is the rule's param `job`, and each function takes the wildcards.

    `describe` makes the `Job` from the wildcards, the inputs and the outputs. If `recheck` is
    true, the job reads something that no file shows, and so runs before anything is judged by it.
    `folder` is an output that Snakemake need not know of, and so does not copy for `update`.
    """

    graph: "JobGraph"
    describe: Callable[[Any, Files, Files], Job]
    recheck: Callable[[Any], bool] | None = None
    folder: Path | None = None

    def __call__(self, wildcards: Any, output: Any) -> str:
        return self.graph.job_of(Path(output[0]), self).model_dump_json(exclude_none=True)


class _Node(NamedTuple):
    """One job of a rule."""

    rule: str
    values: tuple[tuple[str, str], ...]

    @property
    def wildcards(self) -> SimpleNamespace:
        return SimpleNamespace(**dict(self.values))


class _InputsUnknownError(Exception):
    """The job's inputs follow from a checkpoint that has yet to run."""


class JobGraph:
    """`workflow`, `rules` and `checkpoints` are the Snakefile's objects of those names."""

    def __init__(self, workflow: Any, rules: Any, checkpoints: Any, state: RunState, results: Path):
        self._workflow, self._rules, self._checkpoints = workflow, rules, checkpoints
        self._state = state
        self._rechecks = (results / RECORDS).exists() and JUST_CHECKED not in os.environ
        self._inputs: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {}
        # A verdict stands for the whole run, as Snakemake's own does.
        self._reasons: dict[_Node, Reason | None] = {}
        self._rechecked: set[_Node] = set()
        self._depth = 0
        self._scheduled: dict[Path, os.stat_result | None] = {}

    def reads(self, rule: str, *mappings: Callable[[Any], Files], **named: Any) -> Any:
        """The `input` of the rule of this name, from the usual paths and input functions.

        Each of `mappings` gives several named inputs, as a function within `unpack` does.
        """
        self._inputs[rule] = mappings, named
        return unpack(lambda wildcards: self._flagged_inputs(_node(rule, wildcards)))

    def finished(self, path: Path) -> Path:
        """An output of a checkpoint, for an input function to read. It waits until that has run."""
        if self._reason(node := self._producer(path)):
            if self._depth:
                raise _InputsUnknownError
            self._wait_for(node)
        return path

    def is_current(self, path: Path) -> bool:
        """Whether asking for this file would run no job."""
        return not self._reason(self._producer(path))

    def job_of(self, output: Path, work: Work) -> Job:
        node = self._producer(output)
        if self._work(node) is not work:
            raise ValueError(f"the rule that makes {output} must give its own name to `reads`.")
        return self._job(node, self._expanded_inputs(node))

    def was_scheduled(self, path: Path) -> bool:
        return path in self._scheduled

    def restore_times(self) -> None:
        """Snakemake touches a job's outputs. One that was not written anew gets its time back."""
        for path, before in self._scheduled.items():
            if before and path.exists() and path.stat().st_ino == before.st_ino:
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def _flagged_inputs(self, node: _Node) -> dict[str, Any]:
        inputs = self._expanded_inputs(node)
        # Every input is judged first, since that may have to wait for a recheck.
        is_due = self._are_current(inputs) and self._awaits_recheck(node)
        reason = Reason.RECHECK if is_due else self._reason(node)
        if reason is None:
            flag = ancient if self._has_no_other_triggers else lambda files: files
            return {name: flag(files) for name, files in inputs.items()}
        stamp = self._state.stamp(reason)
        now = stamp.stat().st_mtime
        for path in paths_of(self._outputs(node)):
            status = path.stat() if path.exists() else None
            self._scheduled.setdefault(path, status)
            if status and status.st_mtime >= now:  # as by another machine's clock
                os.utime(path, (now - 2, now - 2))
        return inputs | {"reason": stamp}

    @cached_property
    def _has_no_other_triggers(self) -> bool:
        """If Snakemake reran a current job for a reason of its own, and the next job's inputs were
        `ancient`, it would overlook every outdated job after that."""
        settings = self._workflow.dag_settings
        return settings.rerun_triggers == {RerunTrigger.MTIME} and not settings.force_incomplete

    def _reason(self, node: _Node) -> Reason | None:
        """Why the job must run. A cluster's job parses the Snakefile too, and judges nothing."""
        if node not in self._reasons and self._workflow.is_main_process:
            self._depth += 1
            try:
                self._reasons[node] = self._judge(node)
            finally:
                self._depth -= 1
        return self._reasons.get(node)

    def _judge(self, node: _Node) -> Reason | None:
        outputs = paths_of(self._outputs(node))
        awaits_recheck = self._awaits_recheck(node)
        is_forced = node not in self._rechecked and self._is_forced(node.rule, outputs)
        if is_forced:
            self._state.require(outputs[0])
        try:
            inputs = self._expanded_inputs(node)
        except _InputsUnknownError:
            return Reason.EARLIER_JOB
        if not self._are_current(inputs):
            return Reason.EARLIER_JOB
        if awaits_recheck:
            self._wait_for(node)
        return Reason.FORCED if is_forced else self._job(node, inputs).why_outdated()

    def _are_current(self, inputs: Files) -> bool:
        outdated = [path for path in paths_of(inputs) if not self.is_current(path)]
        return not outdated

    def _awaits_recheck(self, node: _Node) -> bool:
        """Whether the job has yet to run for a recheck. A dry run assumes that it finds nothing."""
        workflow, output = self._workflow, paths_of(self._outputs(node))[0]
        runs_jobs = workflow.executor_plugin and not (workflow.dryrun or workflow.touch)
        if not (runs_jobs and workflow.is_main_process and self._rechecks):
            return False
        recheck = self._work(node).recheck
        is_new = node not in self._rechecked and node not in self._reasons
        if is_new and recheck and recheck(node.wildcards):
            self._rechecked.add(node)
            self._state.require(output)
        return node in self._rechecked and self._state.is_required(output)

    def _wait_for(self, node: _Node) -> None:
        getattr(self._checkpoints, node.rule).get(**dict(node.values))

    def _is_forced(self, rule: str, outputs: Iterable[Path]) -> bool:
        names, files = self._forced
        is_named = rule in names or any(path.absolute() in files for path in outputs)
        return self._workflow.dag_settings.forceall or is_named

    @cached_property
    def _forced(self) -> tuple[set[str], set[Path]]:
        settings = self._workflow.dag_settings
        targets = settings.targets if settings.forcetargets else ()
        names = set(map(str, [*settings.forcerun, *targets]))
        return names, {Path(name).absolute() for name in names}

    def _job(self, node: _Node, inputs: Files) -> Job:
        read = {name: files for name, files in inputs.items() if name != AFTER}
        return self._work(node).describe(node.wildcards, read, self._outputs(node))

    def _work(self, node: _Node) -> Work:
        return getattr(self._rules, node.rule).params.job

    def _expanded_inputs(self, node: _Node) -> Files:
        (mappings, named), wildcards = self._inputs[node.rule], node.wildcards
        files = {name: one for mapping in mappings for name, one in mapping(wildcards).items()}
        files |= {name: one(wildcards) if callable(one) else one for name, one in named.items()}
        return _filled(files, node)

    def _outputs(self, node: _Node) -> Files:
        folder = self._work(node).folder
        declared = dict(getattr(self._rules, node.rule).output.items())
        return _filled(declared | ({"folder": folder} if folder else {}), node)

    def _producer(self, path: Path) -> _Node:
        for rule, pattern in self._patterns:
            if match := pattern.fullmatch(str(path)):
                return _node(rule, match.groupdict())
        raise ValueError(f"no rule that takes its input from `reads` makes {path}.")

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            (rule, re.compile("".join(_regex_parts(str(output)))))
            for rule in self._inputs
            for output in getattr(self._rules, rule).output
        ]


def _node(rule: str, wildcards: Mapping[str, str]) -> _Node:
    return _Node(rule, tuple(sorted(wildcards.items())))


def _filled(files: Mapping[str, Any], node: _Node) -> Files:
    """The files as paths, with the job's wildcards in their places."""

    def fill(file: Any) -> Path:
        return Path(str(file).format(**dict(node.values)))

    return {
        name: fill(one) if isinstance(one, str | Path) else list(map(fill, one))
        for name, one in files.items()
    }


def _regex_parts(pattern: str) -> Iterator[str]:
    for index, part in enumerate(re.split(r"\{(\w+)\}", pattern)):
        yield f"(?P<{part}>{NUMBERS.get(part, '[^/]+')})" if index % 2 else re.escape(part)
