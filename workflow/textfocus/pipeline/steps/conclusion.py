"""A run's last step. It writes three files that take seconds, and so share one job."""

from pathlib import Path
from typing import Any

from textfocus.pipeline.steps import report as report_steps
from textfocus.pipeline.steps.verdict import judge_methods
from textfocus.ranking.arms import Arm
from textfocus.report.commands import Invocation


def render_report(
    *,
    config: dict[str, Any],
    snakemake: str,
    started: Invocation,
    arms: list[Arm],
    failures: dict[str, str],
    experiments: list[str],
    needs: dict[str, str],
    rows: list[Path],
    models: list[Path],
    mosaics: list[Path],
    shards: list[Path],
    leaderboard: Path,
    comparisons: Path,
    ranking: list[Path],
    checks: list[Path],
    files: list[Path],
    run: Path,
    verdict: Path,
    report: Path,
) -> None:
    """Write `run`, then `verdict`, then `report`. Each of the three functions names its inputs."""
    report_steps.record_run(config, snakemake, arms, failures, rows, models, mosaics, run)
    judge_methods(arms, leaderboard, comparisons, run, shards, checks, verdict)
    readable = [*shards, *ranking, verdict, *files]
    report_steps.render_report(run, readable, experiments, needs, started, report)
