"""Gather every experiment's claims, after those of Mariotti et al. about the ranking itself."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.base import analysis_of
from textfocus.experiments.comparisons import interval_of, means_of, notes_of
from textfocus.experiments.evidence import (
    AROUND,
    BELOW_ONE,
    EMOTION,
    IMDB,
    SST2,
    STATED,
    Claim,
    Evidence,
    near,
)
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm
from textfocus.stats.intervals import Interval, share_interval, spread_ratio
from textfocus.tasks.settings import TaskSettings

_ACCURACY = {SST2: 0.989, EMOTION: 0.925, IMDB: 0.928}
_SCORES = {
    "integrated_gradients": {SST2: 0.918, EMOTION: 0.943, IMDB: 0.830},
    "lime": {SST2: 0.902, EMOTION: 0.845, IMDB: 0.852},
}
_NEAR_CHANCE = ("gradient", "gradient_x_activation", "deeplift", "gradient_shap")

_WHY_ACCURACY = "The paper may have used training rows: sensitivity.csv has the accuracy on those."
_WHY_SCORE = {
    "integrated_gradients": "The paper may have used training rows: see sensitivity.csv.",
    "lime": "The lasso's strength moves it: see sensitivity.csv.",
    "gradient_shap": "Its noise and samples, which the paper omits, move it: see sensitivity.csv.",
}


def tabulate(
    tasks: dict[str, TaskSettings],
    arms: dict[str, list[Arm]],
    files: list[Path],
    experiments: list[str],
) -> dict[str, pl.DataFrame]:
    """`experiments` are all that have claims. `arms` and `files` are of those that have run."""
    evidence = Evidence(tasks, arms, files)
    sources = [ranking_claims, *(analysis_of(name).claims for name in experiments)]
    return {"claims": table_of([claim.row() for claims in sources for claim in claims(evidence)])}


def ranking_claims(evidence: Evidence) -> Iterator[Claim]:
    for setup, accuracy in _ACCURACY.items():
        yield evidence.find("ranking", setup).claim(
            "Section IV-B",
            f"Accuracy on {setup.title}",
            f"{accuracy}",
            near(accuracy, STATED),
            _accuracy,
            _WHY_ACCURACY,
        )
        for method in (*_SCORES, *_NEAR_CHANCE):
            score = _SCORES.get(method, {}).get(setup)
            yield evidence.ranked(setup, method).claim(
                "Figure 7",
                f"{METHODS[method].title} on {setup.title}",
                f"{score:.3f}" if score else "around 0.5",
                near(score, STATED) if score else near(0.5, AROUND),
                interval_of,
                _WHY_SCORE.get(method),
            )
    on_imdb, on_sst2 = (evidence.ranked(s, "gradient_x_activation") for s in (IMDB, SST2))
    yield on_imdb.beside(on_sst2).claim(
        "Section VI-B",
        "Gradient × activation's spread on IMDB over that on SST-2",
        "below 1",
        BELOW_ONE,
        lambda imdb, sst2: spread_ratio(means_of(imdb), means_of(sst2)),
    )


def _accuracy(*arms: Arm) -> Interval:
    tally = notes_of(max(arms, key=lambda arm: arm.mosaics))["tally"]
    return share_interval(tally["correct"], tally["classified"])
