"""Which methods can be told apart: paired tests, corrected for their number, and tiers."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtr

from textfocus.stats.intervals import FEWEST_SAMPLES, Interval
from textfocus.stats.mosaic_means import mosaic_means, paired_values, uncertainty

ALPHA = 0.05
_POWER = 0.8
_COLUMNS = {
    "variant": pl.String,
    "other": pl.String,
    "mosaics": pl.Int64,
    **dict.fromkeys(("lead", "lead_low", "lead_high", "p_value"), pl.Float64),
    "ahead": pl.Boolean,
    "more_mosaics": pl.Int64,
}


def compare_methods(scores: Mapping[str, pl.DataFrame], column: str = "textfocus") -> pl.DataFrame:
    """Test each pair of methods on the score in `column`. `scores` has each method's table.

    The result has a row for each ordered pair that shares enough mosaics. It holds the `lead` of
    `variant` over `other`, and whether it is `ahead`: significant after Holm's correction.
    """
    means = {name: mosaic_means(table, column) for name, table in scores.items()}
    tests = {
        pair: test
        for pair in itertools.combinations(scores, 2)
        if (test := _paired_test(*(means[name] for name in pair)))
    }
    rows = []
    corrected = holm(np.array([test["p_value"] for test in tests.values()]))
    for (pair, test), p_value in zip(tests.items(), corrected.tolist(), strict=True):
        more = None if p_value < ALPHA else _more_mosaics(test, len(tests))
        for names, lead in ((pair, test["lead"]), (pair[::-1], -test["lead"])):
            bounds = max(-1, lead - test["margin"]), min(1, lead + test["margin"])
            ahead = p_value < ALPHA and lead > 0
            rows.append((*names, test["mosaics"], lead, *bounds, p_value, ahead, more))
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def holm(p_values: np.ndarray) -> np.ndarray:
    """The p-values, in the same order, after Holm's correction for their number."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[np.argsort(order)]


def tiers(
    means: Mapping[str, Interval], comparisons: pl.DataFrame, noise: str = "random"
) -> dict[str, int]:
    """Cut the methods, in order of their means, into tiers that hold no two that can be told apart.

    Two methods can be told apart if one is `ahead` in `comparisons`, or if their 95% intervals do
    not overlap. The second test matters for a method with few mosaics, whose paired tests are too
    weak to survive their correction. A method that `comparisons` lack gets no tier.

    A cut falls at the widest gap that parts such a pair. Where there is a choice, it does not put
    the control `noise` above a method that cannot be told from it.
    """
    leads = set(comparisons.filter("ahead").select("variant", "other").rows())
    compared = set(comparisons["variant"])
    score = {name: one.mean or 0.0 for name, one in means.items() if name in compared}

    def is_above(upper: str, lower: str) -> bool:
        low, high = means[upper].low, means[lower].high
        return (upper, lower) in leads or (low is not None and high is not None and low > high)

    def split(names: list[str]) -> list[list[str]]:
        merits = {
            cut: (
                noise not in names[:cut] or is_above(noise, names[cut]),
                score[names[cut - 1]] - score[names[cut]],
            )
            for cut in range(1, len(names))
            if any(is_above(*pair) for pair in itertools.product(names[:cut], names[cut:]))
        }
        if not merits:
            return [names]
        cut = max(merits, key=merits.__getitem__)
        return split(names[:cut]) + split(names[cut:])

    ranked = sorted(score, key=lambda name: (-score[name], name))
    return {name: tier for tier, names in enumerate(split(ranked), 1) for name in names}


def _paired_test(first: pl.DataFrame, second: pl.DataFrame) -> dict[str, Any] | None:
    leads, texts = paired_values(first, second)
    if len(leads) < FEWEST_SAMPLES:
        return None
    lead, spread = float(leads.mean()), uncertainty(leads, texts)
    # The floor keeps rounding error from counting as a difference.
    error = max(spread.standard_error, 1e-6)
    return {
        "mosaics": len(leads),
        "lead": lead,
        "margin": spread.margin,
        "error": error,
        "p_value": 2 * stdtr(spread.freedom, -abs(lead) / error),
    }


def _more_mosaics(test: Mapping[str, Any], tests: int) -> int | None:
    """How many more mosaics, of fresh texts, would probably confirm a lead of this size."""
    if abs(test["lead"]) < 1e-6 or math.isinf(test["error"]):
        return None
    quantile = ndtri(1 - ALPHA / 2 / tests)
    wanted = ((quantile + ndtri(_POWER)) * test["error"] / test["lead"]) ** 2 * test["mosaics"]
    # Guenther's term, for the spread that a t test must estimate.
    more = max(1, math.ceil(wanted + quantile**2 / 2 - test["mosaics"]))
    return round(more, 2 - len(str(more)))
