"""What `textfocus run` prints: how the data was read, the time left, and the ranking."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from textfocus.core.progress import duration, log
from textfocus.methods.registry import METHODS
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.steps.report import outcomes
from textfocus.ranking import schemas
from textfocus.report.commands import Invocation
from textfocus.report.summary import summary_lines
from textfocus.tasks.registry import task_of_notes

_SECONDS_TO_START_A_JOB = 8
_WIDEST = 100


def describe_data(rows: Path, mosaics: Path) -> Iterator[str]:
    data, notes = schemas.ROWS.notes(rows), schemas.MOSAICS.notes(mosaics)
    yield f"Data: {', '.join(data['sha256'])}, {data['rows']:,} distinct rows"
    yield from data.get("notices", [])
    yield from (f"Dropped, {reason}: {count:,}" for reason, count in data["dropped"].items())
    yield from notes.get("design_notes", [])
    yield from (f"{label}: {text}" for label, text in task_of_notes(notes).describe_rows(notes))


class TimeLeft:
    """A rough estimate, from the speed of prediction and each method's usual cost."""

    def __init__(self, plan: Plan, mosaics: Path):
        table, [notes] = schemas.MOSAICS.read_with_notes([mosaics])
        tokens, tally = fmean(table["token_ids"].list.len()), notes.get("tally")
        one_pass = tokens * tally["seconds"] / tally["tokens"] if tally else 0
        self._seconds: dict[Path, float] = {}
        checks = [arm for name in plan.config.experiments for arm in plan.experiments[name].arms]
        for arm in plan.ranking + checks:
            if entry := METHODS.get(arm.method):
                for path in plan.attributions(arm.key):
                    start, stop = map(int, path.stem.split("-"))
                    passes = entry.passes
                    if arm.method == "occlusion" and "groups" in table:  # one for each sentence
                        passes = round(fmean(table["groups"].list.max()))
                    work = (stop - start) * passes * one_pass
                    self._seconds[path] = _SECONDS_TO_START_A_JOB + work
        self._last_count = 0

    def report(self) -> None:
        """Say how much is left, if that has changed."""
        waiting = [seconds for path, seconds in self._seconds.items() if not path.exists()]
        if waiting and len(waiting) != self._last_count:
            done, total = len(self._seconds) - len(waiting), len(self._seconds)
            log.info("%d of %d jobs done, about %s left.", done, total, duration(sum(waiting)))
        self._last_count = len(waiting)


def describe_results(plan: Plan, started: Invocation) -> Iterator[str]:
    # A run moves away the tables of the experiments that its report lacks.
    reported = [name for name, one in plan.experiments.items() if one.tables()[0].exists()]
    [task] = outcomes(plan.results, started, reported, plan.missing_configs())
    yield from summary_lines(task, min(shutil.get_terminal_size().columns, _WIDEST))
    yield f"Report: {plan.results / 'report.html'}"
