"""The steps that write `run.json` and the report."""

from functools import partial
from pathlib import Path
from typing import Any

from textfocus import __version__
from textfocus.core.files import write_json, write_text
from textfocus.core.progress import log
from textfocus.experiments.base import analysis_of
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.tasks import Task, read_model_file
from textfocus.report import page
from textfocus.report.commands import Invocation
from textfocus.report.outcome import Outcome, read_outcomes
from textfocus.report.summary import summary_lines


def record_run(
    config: dict[str, Any],
    snakemake: str,
    arms: list[Arm],
    failures: dict[str, str],
    rows: list[Path],
    models: list[Path],
    mosaics: list[Path],
    run: Path,
) -> None:
    """`rows` and `models` have a file for each task, and `mosaics` for each ranked one."""
    tasks = {
        model.parent.name: {"model": read_model_file(model), "data": schemas.ROWS.notes(data)}
        for data, model in zip(rows, models, strict=True)
    }
    for shard in mosaics:
        tasks[shard.parents[1].name] |= schemas.MOSAICS.notes(shard)
    runtimes: list[dict[str, Any]] = []
    for arm in arms:
        for runtime in schemas.SCORES.notes(arm.file)["runtimes"]:
            known = next((seen for seen in runtimes if runtime.items() <= seen.items()), None)
            if known is None:
                runtimes.append(known := {**runtime, "jobs": []})
            known["jobs"].append(f"{arm.task}/{arm.variant}")
    versions = {"textfocus": __version__, "snakemake": snakemake, "seed": config["seed"]}
    facts = {"tasks": tasks, "runtimes": runtimes, "failures": failures, "config": config}
    write_json(run, versions | facts)


def render_report(
    run: Path,
    files: list[Path],
    experiments: list[str],
    needs: dict[str, str],
    started: Invocation,
    report: Path,
) -> None:
    """`files` are all that the page may read: left-overs of other configs stay out of it.

    `needs` has the experiments that this config cannot run, each with the remedy.
    """
    tasks = outcomes(run.parent, started, experiments, needs)
    sections = {
        f"experiments/{name}/section.html": getattr(analysis_of(name), "section_values", None)
        for name in experiments
    }
    again = partial(started.again, tasks[0].run["config"])
    kinds = {Task.model_validate(one).kind for one in tasks[0].run["config"]["tasks"].values()}
    not_run = [
        page.NotRun(name, kind.__doc__, again([*experiments, name]), needs.get(name))
        for name, kind in EXPERIMENTS.items()
        if name not in experiments and kinds.intersection(kind.kinds)
    ]
    results = page.Results(run.parent, files)
    write_text(report, page.render_report(tasks, results, sections, not_run))
    if started.tool != "textfocus":  # which prints them itself, also when no job runs
        for task in tasks:
            log.info("%s", "\n".join([f"the ranking for {task.name}", *summary_lines(task, 80)]))
        log.info("Report: %s", report)


def outcomes(
    folder: Path, started: Invocation, experiments: list[str], needs: dict[str, str]
) -> list[Outcome]:
    checkers = {
        kind.check_name: name
        for name, kind in EXPERIMENTS.items()
        if kind.check_name and name not in (*experiments, *needs)
    }
    return read_outcomes(folder, started, experiments, checkers)
