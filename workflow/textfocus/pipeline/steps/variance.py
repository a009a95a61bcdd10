"""The simulated spread of a random method's score, beside its closed form."""

from pathlib import Path

import polars as pl

from textfocus.experiments.studies.options import Variance
from textfocus.experiments.variance import fitted_exponent, predicted_std, simulate_scores
from textfocus.report import study_charts
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table


def simulate_variance(settings: Variance, seed: int, table: Path, chart: Path) -> None:
    lengths = sorted(settings.mean_lengths)
    scores = [simulate_scores(length, settings.size, settings.mosaics, seed) for length in lengths]
    stds = [float(sample.std(ddof=1)) for sample in scores]
    results = pl.DataFrame(
        {
            "mean_length": lengths,
            "mean": [sample.mean() for sample in scores],
            "std": stds,
            "predicted_std": [predicted_std(length, settings.size) for length in lengths],
        }
    ).with_columns(
        size=settings.size,
        mosaics=settings.mosaics,
        **fitted_exponent(lengths, stds).columns("exponent"),
    )
    write_table(results, table)
    save_chart(study_charts.variance(results), chart)
