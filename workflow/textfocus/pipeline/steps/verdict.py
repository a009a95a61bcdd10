"""Write the verdict for each task."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.files import read_json, write_json
from textfocus.methods.registry import IMPORTED
from textfocus.pipeline.config import method_settings
from textfocus.ranking import schemas
from textfocus.ranking.verdict.checks import run_checks
from textfocus.ranking.verdict.choice import choose
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.weak_spots import lowest_mosaics, weak_spots
from textfocus.report.tables import read_table


def judge_methods(
    scores: list[Path],
    runs: list[dict[str, Any]],
    record: Path,
    shards: list[Path],
    experiments: list[Path],
    output: Path,
) -> None:
    """`shards` are the ranking's mosaics and attributions."""
    run = read_json(record)
    tables = {p.stem: read_table(p).to_dicts() for p in experiments if p.suffix == ".csv"}
    verdicts = {}
    for standings in Standings.read(runs, scores):
        verdict = choose(standings)
        verdict.update(checks=[], code=None, weak_spots=None)
        if best := verdict["best"]:
            variant = best["variant"]
            checks = run_checks(variant, standings, tables)
            verdict["sentences"] += [
                f"Failed check: {check.detail[0].lower()}{check.detail[1:]}"
                for check in checks
                if check.result == "failed"
            ]
            model = run["tasks"][standings.task]["model"]
            verdict |= {
                "checks": [check._asdict() for check in checks],
                "code": _code(model, run["config"]["methods"][variant]),
                "weak_spots": _weak_spots(variant, standings, shards, record.parent),
            }
        verdicts[standings.task] = verdict
    write_json(output, {"tasks": verdicts})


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


def _code(model: dict[str, Any], given: dict[str, Any]) -> str | None:
    """Python that runs the method, with the settings that were ranked, on a text."""
    if (method := given["method"]) == IMPORTED:
        return None
    usual = method_settings(method, {}).model_dump(exclude={"baseline"})
    settings = {k: v for k, v in given.items() if k != "mosaics" and (k, v) not in usual.items()}
    loading = {"revision": model.get("commit"), "trust_remote_code": model["trust_remote_code"]}
    loading = {key: value for key, value in loading.items() if value}
    return (
        "import textfocus\n"
        f"classifier = textfocus.Classifier.load({model['source']!r}{_keywords(loading)})\n"
        f"textfocus.attribute(classifier, ['Your text.'], {method!r}{_keywords(settings)})"
    )


def _keywords(values: dict[str, Any]) -> str:
    return "".join(f", {key}={value!r}" for key, value in values.items())
