"""The steps that write `run.json` and the report."""

from pathlib import Path
from typing import Any

from textfocus import __version__
from textfocus.core.files import write_json, write_text
from textfocus.experiments.base import analysis_of
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.tasks import read_model_file
from textfocus.report import page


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
    run: Path, files: list[Path], experiments: list[str], flags: str, report: Path
) -> None:
    """`files` are all that the page may read: left-overs of other configs stay out of it."""
    results = page.Results(run.parent, files)
    sections = {
        f"experiments/{name}/section.html": getattr(analysis_of(name), "section_values", None)
        for name in experiments
    }
    not_run = {
        f"snakemake {name} all {flags}".strip(): kind.__doc__
        for name, kind in EXPERIMENTS.items()
        if name not in experiments
    }
    write_text(report, page.render_report(run, results, sections, not_run))
