"""Write the verdict for each task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.files import read_json, write_json
from textfocus.core.tables import read_table
from textfocus.experiments.base import analysis_of
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm, by_task
from textfocus.ranking.verdict.checks import Check
from textfocus.ranking.verdict.judgement import judge
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.weak_spots import lowest_mosaics, weak_spots
from textfocus.report.explain_call import ExplainCall
from textfocus.tasks.settings import TaskSettings


def judge_methods(
    arms: list[Arm],
    leaderboard: Path,
    comparisons: Path,
    run: Path,
    shards: list[Path],
    experiments: list[Path],
    verdict: Path,
) -> None:
    """Write the file `verdict` from the ranking's tables and `run`, which is run.json.

    `shards` are the ranking's mosaics and attributions. `experiments` are the tables of those
    experiments that check a method.
    """
    facts, tables = read_json(run), {path.stem: read_table(path) for path in experiments}
    verdicts = {}
    board, pairs = read_table(leaderboard), read_table(comparisons)
    for task, own in by_task(arms).items():
        standings = Standings.read(own, board, pairs)
        settings = TaskSettings.model_validate(facts["config"]["tasks"][task])
        checks = {
            a.variant: list(_experiment_checks(a.variant, task, settings, tables)) for a in own
        }
        found: dict[str, Any] = judge(standings, checks) | {"code": None, "weak_spots": None}
        if best := found["best"]:
            call = ExplainCall.of_ranked(facts, task, best)
            found["code"] = call and call.python()
            if standings.has_textfocus:
                classes = standings.notes["classes"] if "classes" in settings.offers else ()
                explained = _lowest_mosaics(best["variant"], standings, shards, run.parent)
                found["weak_spots"] = weak_spots(explained, classes)
        verdicts[task] = found
    write_json(verdict, {"tasks": verdicts})


def _experiment_checks(
    variant: str, task: str, settings: TaskSettings, tables: dict[str, pl.DataFrame]
) -> Iterator[Check]:
    for name, experiment in EXPERIMENTS.items():
        if experiment.check_name and experiment.applies_to(settings):
            rows = tables[name].filter(task=task).to_dicts() if name in tables else []
            result = rows and analysis_of(name).check(variant, rows)
            not_run = "not run", f"It needs the experiment {name}, with this task and method."
            outcome, detail = result or not_run
            yield Check(experiment.check_name, outcome, detail, experiment.checks_faithfulness)


def _lowest_mosaics(
    variant: str, standings: Standings, shards: list[Path], results: Path
) -> pl.DataFrame:
    """The variant's lowest mosaics, each with its attributions and its score."""
    scores = standings.scores[variant]
    lowest = lowest_mosaics(scores)

    def read(schema: schemas.Schema, folder: str) -> pl.DataFrame:
        return schema.read_mosaics((p for p in shards if p.parent == results / folder), lowest)

    return (
        read(schemas.ATTRIBUTIONS, f"attributions/{standings.task}/main/{variant}")
        .join(read(schemas.MOSAICS, f"mosaics/{standings.task}/main"), on="mosaic")
        .join(scores.select("mosaic", "target", "textfocus"), on=["mosaic", "target"])
    )
