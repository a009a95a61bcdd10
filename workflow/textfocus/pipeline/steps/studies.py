"""The tables and charts of the studies that compare scores."""

from pathlib import Path

from textfocus.experiments.studies.arms import Arm
from textfocus.experiments.studies.baselines import best_baselines
from textfocus.experiments.studies.comparisons import compare
from textfocus.experiments.studies.completeness import tabulate_completeness
from textfocus.report import study_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table


def compare_arms(arms: list[Arm], table: Path, chart: Path) -> None:
    write_table(compare(arms), table)
    save_chart(study_charts.comparison(arms), chart)


def sweep_baselines(arms: list[Arm], table: Path, best: Path, chart: Path) -> None:
    write_table(compare(arms), table)
    write_table(best_baselines(arms), best)
    save_chart(study_charts.sweep(arms), chart)


def check_completeness(arms: list[Arm], table: Path, chart: Path) -> None:
    write_table(tabulate_completeness(arms), table)
    save_chart(study_charts.completeness(arms), chart)
