"""Put each claim of the two papers beside what this run measured."""

from pathlib import Path

import polars as pl

from textfocus.experiments.claims import checks, phrases, ranking
from textfocus.experiments.claims.evidence import Evidence
from textfocus.experiments.studies.arms import Arm, table_of
from textfocus.pipeline.config import Task
from textfocus.report.tables import read_table, write_table


def judge_claims(
    tasks: dict[str, Task],
    arms: dict[str, list[Arm]],
    files: list[Path],
    background_texts: int,
    output: Path,
) -> None:
    """`files` are those of the experiments that have run."""

    def table(name: str) -> pl.DataFrame | None:
        return next((read_table(path) for path in files if path.name == f"{name}.csv"), None)

    evidence = Evidence(tasks, arms)
    timed = [path for path in files if path.match("explanations/*/rows/*.parquet")]
    claims = [
        *ranking.ranking_claims(evidence),
        *ranking.baseline_claims(evidence),
        *checks.check_claims(evidence),
        *checks.stability_claims(evidence),
        *checks.variance_claims(table("variance")),
        *phrases.runtime_claims(timed, background_texts),
        *phrases.background_claims(table("background_claims")),
    ]
    write_table(table_of([claim.row() for claim in claims]), output)
