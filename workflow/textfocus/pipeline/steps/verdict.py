"""Write the verdict for each task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.files import read_json, write_json
from textfocus.core.tables import read_table
from textfocus.experiments.base import analysis_of
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.methods.registry import IMPORTED, method_settings
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm, by_task
from textfocus.ranking.tasks import Kind, Task, is_own_model, prompt_of
from textfocus.ranking.verdict.checks import Check
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.weak_spots import lowest_mosaics, weak_spots
from textfocus.ranking.verdict.wording import judge


def judge_methods(
    arms: list[Arm],
    leaderboard: Path,
    comparisons: Path,
    run: Path,
    shards: list[Path],
    experiments: list[Path],
    verdict: Path,
) -> None:
    """`shards` are the ranking's mosaics and attributions, and `experiments` tables with checks."""
    facts, tables = read_json(run), {path.stem: read_table(path) for path in experiments}
    verdicts = {}
    board, pairs = read_table(leaderboard), read_table(comparisons)
    for task, own in by_task(arms).items():
        standings = Standings.read(own, board, pairs)
        config = Task.model_validate(facts["config"]["tasks"][task])
        checks = {
            a.variant: list(_experiment_checks(a.variant, task, config.kind, tables)) for a in own
        }
        found: dict[str, Any] = judge(standings, checks) | {"code": None, "weak_spots": None}
        if variant := found["best"] and found["best"]["variant"]:
            settings = facts["config"]["methods"][variant]
            if facts["tasks"][task]["tally"].get("windowed"):
                settings = settings | {"windows": True}
            found["code"] = _code(facts["tasks"][task]["model"], settings, config)
            if standings.has_textfocus:
                found["weak_spots"] = _weak_spots(variant, standings, shards, run.parent)
        verdicts[task] = found
    write_json(verdict, {"tasks": verdicts})


def _experiment_checks(
    variant: str, task: str, kind: Kind, tables: dict[str, pl.DataFrame]
) -> Iterator[Check]:
    for name, experiment in EXPERIMENTS.items():
        if experiment.check_name and kind in experiment.kinds:
            rows = tables[name].filter(task=task).to_dicts() if name in tables else []
            result = rows and analysis_of(name).check(variant, rows)
            not_run = "not run", f"It needs the experiment {name}, with this task and method."
            outcome, detail = result or not_run
            yield Check(experiment.check_name, outcome, detail, experiment.checks_faithfulness)


def _weak_spots(
    variant: str, standings: Standings, shards: list[Path], results: Path
) -> dict[str, Any]:
    scores = standings.scores[variant]
    lowest = lowest_mosaics(scores)

    def read(schema: schemas.Schema, folder: str) -> pl.DataFrame:
        return schema.read_mosaics((p for p in shards if p.parent == results / folder), lowest)

    explained = (
        read(schemas.ATTRIBUTIONS, f"attributions/{standings.task}/main/{variant}")
        .join(read(schemas.MOSAICS, f"mosaics/{standings.task}/main"), on="mosaic")
        .join(scores.select("mosaic", "target", "textfocus"), on=["mosaic", "target"])
    )
    return weak_spots(explained, standings.classes)


def _code(model: dict[str, Any], given: dict[str, Any], task: Task) -> str | None:
    """Python that runs the method, with the settings that were ranked, on a text."""
    if (method := given["method"]) == IMPORTED or is_own_model(model["source"]):
        return None
    text = ("Your text.", "Its second text.") if task.data.pair_column else "Your text."
    usual = method_settings(method, {}).model_dump(
        exclude={"baseline"} if task.kind == "classifier" else None
    )
    settings = {k: v for k, v in given.items() if k != "mosaics" and (k, v) not in usual.items()}
    if task.kind != "classifier":
        if task.revision or task.trust_remote_code:
            return None  # `explain` takes neither, and the command has both
        asked = {"question": "Your question?"} if task.questions else {}
        inputs = f"{'Your context.' if asked else text!r}, {method!r}"
        return (
            f"import textfocus\nmodel = {model['source']!r}\n"
            f"textfocus.explain(model, {inputs}{_keywords(asked | prompt_of(model) | settings)})"
        )
    loading = {"revision": model.get("commit"), "trust_remote_code": model["trust_remote_code"]}
    loading = {key: value for key, value in loading.items() if value}
    return (
        "import textfocus\n"
        f"classifier = textfocus.Classifier.load({model['source']!r}{_keywords(loading)})\n"
        f"textfocus.explain(classifier, {text!r}, {method!r}{_keywords(settings)})"
    )


def _keywords(values: dict[str, Any]) -> str:
    return "".join(f", {key}={value!r}" for key, value in values.items())
