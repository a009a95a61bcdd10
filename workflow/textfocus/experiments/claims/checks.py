"""What Mariotti et al. claim of their sanity checks and their simulation."""

from collections.abc import Iterator
from math import inf

import polars as pl

from textfocus.experiments.claims.evidence import EMOTION, SST2, Evidence
from textfocus.experiments.claims.verdicts import ABOVE_ZERO, AROUND, BELOW_ONE, STATED, Claim, near
from textfocus.experiments.studies.arms import Arm
from textfocus.experiments.studies.comparisons import difference
from textfocus.ranking import schemas
from textfocus.stats.intervals import spread_ratio
from textfocus.stats.statistics import NO_INTERVAL, Interval, mean_interval

_SMALLEST, _LARGEST = (pl.col("size") == edge for edge in (pl.min("size"), pl.max("size")))
_IS_SEP = pl.col("separator") == "sep"
_EXPONENT_MARGIN = 0.1


def check_claims(evidence: Evidence) -> Iterator[Claim]:
    yield evidence.checked("randomised_model", SST2).claim(
        "Figure 3",
        "Score on a randomised model",
        "0.51",
        near(0.51, STATED),
        lambda _, randomised, *others: randomised.interval(),
    )
    labels = evidence.checked("wrong_labels", EMOTION)
    yield labels.claim(
        "Figure 4",
        "Score on wrongly classified rows",
        "above 0.5",
        (0.5, inf),
        lambda _, wrong: wrong.interval(),
    )
    yield labels.claim(
        "Figure 4", "Lead of correct rows over wrong ones", "above 0", ABOVE_ZERO, difference
    )
    yield labels.claim(
        "Figure 4",
        "Spread on correct rows over that on wrong ones",
        "below 1",
        BELOW_ONE,
        lambda correct, wrong: spread_ratio(correct.means(), wrong.means()),
    )
    yield evidence.checked("order", SST2).claim(
        "Section VII",
        "Change when the texts' order is reversed",
        "none",
        near(0, STATED),
        lambda drawn, reverse: difference(reverse, drawn),
    )


def stability_claims(evidence: Evidence) -> Iterator[Claim]:
    found = evidence.checked("stability", SST2)
    yield found.claim(
        "Figure 5",
        "SAS with SEP",
        "around 0.9",
        near(0.9, AROUND),
        lambda arm: mean_interval(_each_text(arm, _IS_SEP)["sas"], limits=(0, 1)),
        "The paper does not give RBO's p, and SAS depends on it.",
    )
    yield found.claim(
        "Figure 5",
        "SAS at the largest size minus that at the smallest",
        "none",
        near(0, AROUND),
        lambda arm: _lead(arm, _LARGEST & ~_SMALLEST, _SMALLEST),
    )
    yield found.claim(
        "Figure 5",
        "SEP's lead in SAS over the other separators",
        "above 0",
        ABOVE_ZERO,
        lambda arm: _lead(arm, _IS_SEP, ~_IS_SEP),
    )
    yield found.claim(
        "Figure 5",
        "Spread of SAS at the largest size over that at the smallest",
        "below 1",
        BELOW_ONE,
        lambda arm: spread_ratio(
            *(_each_text(arm, size & _IS_SEP)["sas"] for size in (_LARGEST & ~_SMALLEST, _SMALLEST))
        ),
    )


def variance_claims(table: pl.DataFrame | None) -> Iterator[Claim]:
    centre = exponent = NO_INTERVAL
    unlike: str | None = "Not run: see the target variance."
    if table is not None:
        centre, unlike = mean_interval(table["mean"]), None
        fit = table.select("exponent", "exponent_low", "exponent_high").row(0)
        exponent = Interval(fit[0], fit[1], fit[2], table.height)
    source = "TextFocus, Figure 8"
    yield Claim(
        source, "Mean score of random attributions", "0.5", near(0.5, STATED), centre, None, unlike
    )
    yield Claim(
        source,
        "Power of λ that their spread follows",
        "−1",
        near(-1, _EXPONENT_MARGIN),
        exponent,
        unlike=unlike,
        why="The variance falls as 1/λ, so the standard deviation as 1/√λ: see variance.csv.",
    )


def _each_text(arm: Arm, which: pl.Expr) -> pl.DataFrame:
    rows = schemas.STABILITY.read(arm.file).filter(which).drop_nulls("sas")
    return rows.group_by("text").agg(pl.col("sas").mean()).sort("text")


def _lead(arm: Arm, first: pl.Expr, second: pl.Expr) -> Interval:
    pairs = _each_text(arm, first).join(_each_text(arm, second), on="text").sort("text")
    return mean_interval(pairs["sas"] - pairs["sas_right"])
