"""The report: one page with a run's verdicts, their evidence and its experiments."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from textfocus.methods.registry import METHODS
from textfocus.pages.render import render
from textfocus.ranking.names import method_title
from textfocus.report.examples import examples_of
from textfocus.report.outcome import Outcome
from textfocus.report.results import Results
from textfocus.tasks.registry import task_of_notes


class NotRun(NamedTuple):
    """An experiment that the report lacks."""

    name: str
    question: str | None  # what it would answer
    command: str | None  # which adds it, if any can
    needs: str | None  # what the user must do first


def render_report(
    tasks: Sequence[Outcome],
    results: Results,
    sections: Mapping[str, Callable[[Results], dict[str, Any]] | None],
    not_run: Sequence[NotRun],
) -> str:
    """The page's HTML.

    `sections` names each experiment's template, with the function that gives it further values if
    it has one. Every such template gets `results`, `methods`, `title` and the tasks' `kinds`.
    """
    run, started = tasks[0].run, tasks[0].started
    kinds = {name: task_of_notes(facts) for name, facts in run["tasks"].items()}
    shared = {"results": results, "methods": METHODS, "title": method_title, "kinds": kinds}
    return render(
        "report.html",
        run=run,
        tasks=tasks,
        retry=started.again(run["config"], tasks[0].reported),
        examples={task.name: examples_of(task, results) for task in tasks},
        config=json.dumps(run["config"], indent=2, ensure_ascii=False),
        sections=[
            render(template, **shared, **(values(results) if values else {}))
            for template, values in sections.items()
        ],
        not_run=not_run,
        **shared,
    )
