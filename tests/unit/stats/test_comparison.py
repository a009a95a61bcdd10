"""Simulations, on mosaics drawn as the workflow draws them."""

from itertools import islice, permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from textfocus.stats.comparison import compare_methods, holm, tiers
from textfocus.stats.intervals import Interval, mean_interval
from textfocus.stats.mosaic_means import bootstrap_bounds, score_interval, uncertainty
from textfocus.tasks.draws import draw_mosaics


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
    means = {name: score_interval(table) for name, table in scores.items()}
    assert tiers(means, compare_methods(scores)) == {"a": 1, "b": 1, "c": 2, "d": 3, "e": 3}


def tiers_given(bounds, leads):
    """`leads` are the pairs whose corrected test is significant."""
    means = {name: Interval(*three, samples=20) for name, three in bounds.items()}
    pairs = [(*pair, pair in leads) for pair in permutations(means, 2)]
    return tiers(means, pl.DataFrame(pairs, ["variant", "other", "ahead"], orient="row"))


def test_a_good_method_on_few_mosaics_does_not_share_a_tier_with_noise():
    bounds = {"best": (0.95, 0.93, 0.97), "few": (0.82, 0.68, 0.9), "random": (0.5, 0.46, 0.54)}
    found = tiers_given(bounds, {("best", "few"), ("best", "random")})
    assert found == {"best": 1, "few": 2, "random": 3}


def test_noise_does_not_stand_above_a_method_that_equals_it():
    bounds = {"fair": (0.58, 0.5, 0.66), "random": (0.55, 0.5, 0.6), "flat": (0.48, 0.42, 0.54)}
    assert tiers_given(bounds, {("fair", "flat")}) == {"fair": 1, "random": 2, "flat": 2}


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.3)), min_size=2, max_size=8))
def test_tiers_follow_the_order_and_hold_no_intervals_that_lie_apart(drawn_means):
    names = ["random", *"abcdefg"]
    bounds = {names[i]: (mean, mean - by, mean + by) for i, (mean, by) in enumerate(drawn_means)}
    found = tiers_given(bounds, set())
    for upper, lower in permutations(bounds, 2):
        if bounds[upper][0] > bounds[lower][0]:
            assert found[upper] <= found[lower]
        if bounds[upper][1] > bounds[lower][2]:
            assert found[upper] < found[lower]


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
