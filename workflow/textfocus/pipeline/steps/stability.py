"""Sentence Attribution Stability, for each repeated text and then over all of them."""

from pathlib import Path

import polars as pl

from textfocus.experiments.stability import attribution_stability, chance_overlap
from textfocus.experiments.studies.arms import Arm, table_of
from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout
from textfocus.report import study_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table
from textfocus.stats.statistics import mean_interval


def measure_stability(
    attributions: list[Path], mosaics: list[Path], design: Layout, persistence: float, output: Path
) -> None:
    explained = schemas.ATTRIBUTIONS.read_all(attributions).join(
        schemas.MOSAICS.read_all(mosaics), on="mosaic", maintain_order="left"
    )
    rows = []
    for mosaic, values, segments in explained.select("mosaic", "values", "segments").iter_rows():
        text, repeat = divmod(mosaic, len(design.repeats))
        sas = attribution_stability(values, segments, persistence)
        chance = chance_overlap(segments.count(0), persistence)
        rows.append((text, *design.repeats[repeat], sas, chance))
    table = pl.DataFrame(rows, schema=schemas.STABILITY.columns, orient="row")
    schemas.STABILITY.write(table, output)


def summarise_stability(arms: list[Arm], table: Path, chart: Path) -> None:
    measured = [(arm, schemas.STABILITY.read(arm.file)) for arm in arms]
    rows = [
        {
            **arm.model_dump(include={"task", "model", "method", "baseline"}),
            "size": size,
            "separator": separator,
            "texts": texts["sas"].count(),
            **mean_interval(texts["sas"].drop_nulls(), limits=(0, 1)).columns("sas", "ci"),
            "std": texts["sas"].std(),
            "chance": texts.drop_nulls("sas")["chance"].mean(),
        }
        for arm, each in measured
        for (size, separator), texts in each.group_by("size", "separator", maintain_order=True)
    ]
    write_table(table_of(rows), table)
    save_chart(study_charts.stability(measured), chart)
