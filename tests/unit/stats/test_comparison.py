"""Simulations, on mosaics drawn as the workflow draws them."""

from itertools import islice

import numpy as np
import polars as pl
import pytest
from scipy import stats

from textfocus.ranking.draws import draw_mosaics
from textfocus.stats.comparison import compare_methods, holm, tiers
from textfocus.stats.shared_texts import bootstrap_bounds, uncertainty
from textfocus.stats.statistics import mean_interval


def drawn(mosaics, pool):
    draws = islice(draw_mosaics({0: pool // 2, 1: pool // 2}, 4, 0), mosaics)
    return np.array([[2 * place + label for label, place in draw.members] for draw in draws])


def simulated(random, texts):
    """Skewed, with a true mean of 0.85. Most of a score is due to its texts."""
    effects = 1 - random.gamma(2, 0.075, texts.max() + 1)
    return effects[texts].mean(axis=1) + random.normal(0, 0.02, len(texts))


def frame(values, texts):
    return pl.DataFrame({"mosaic": range(len(values)), "textfocus": values, "rows": texts.tolist()})


@pytest.mark.parametrize(("mosaics", "pool"), [(5, 400), (30, 400), (60, 100), (200, 40)])
@pytest.mark.slow
def test_intervals_keep_their_coverage(mosaics, pool):
    random, texts = np.random.default_rng(0), drawn(mosaics, pool)
    samples = [simulated(random, texts) for _ in range(400)]
    low, high = np.transpose([bootstrap_bounds(values, texts) for values in samples])
    assert 0.91 <= np.mean((low < 0.85) & (high > 0.85)) <= 0.98
    if mosaics > pool:
        naive = [mean_interval(values) for values in samples]
        assert np.mean([interval.low < 0.85 < interval.high for interval in naive]) < 0.6


def test_without_shared_texts_the_error_is_the_usual_one():
    values = np.random.default_rng(0).normal(size=9)
    assert uncertainty(values, drawn(9, 100)) == pytest.approx((stats.sem(values), 8))


def test_the_same_texts_over_and_over_say_nothing():
    assert bootstrap_bounds(np.linspace(0.8, 0.9, 30), drawn(30, 4)) == (-np.inf, np.inf)


@pytest.mark.slow
def test_equal_methods_are_rarely_told_apart():
    random, texts = np.random.default_rng(0), drawn(60, 60)
    told_apart = [
        compare_methods({name: frame(simulated(random, texts), texts) for name in "abcd"})[
            "ahead"
        ].any()
        for _ in range(150)
    ]
    assert np.mean(told_apart) <= 0.08


def test_holm_on_worked_values():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_tiers_hold_the_methods_that_cannot_be_told_apart():
    random, texts = np.random.default_rng(0), drawn(40, 400)
    shifts = {"a": 0, "b": 0, "c": -0.2, "d": -0.4, "e": -0.4}
    scores = {name: frame(simulated(random, texts) + by, texts) for name, by in shifts.items()}
    scores["few"] = scores["e"].head(4)
    assert tiers(compare_methods(scores)) == {"a": 1, "b": 1, "c": 2, "d": 3, "e": 3}


def test_the_mosaics_said_to_settle_a_tie_mostly_do():
    random = np.random.default_rng(0)

    def compared(leads):
        texts = np.arange(len(leads))[:, None]
        return compare_methods({"a": frame(leads, texts), "b": frame(0 * leads, texts)}).row(
            0, named=True
        )

    tie = compared(0.02 + 0.1 * stats.zscore(random.normal(size=20), ddof=1))
    assert not tie["ahead"]
    total = 20 + tie["more_mosaics"]
    settled = [compared(random.normal(0.02, 0.1, total))["ahead"] for _ in range(100)]
    assert 0.7 <= np.mean(settled) <= 0.9
