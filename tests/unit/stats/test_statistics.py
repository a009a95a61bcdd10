import numpy as np
import polars as pl
import pytest
from scipy import stats

from textfocus.ranking.leaderboard import summarise
from textfocus.ranking.perturbation import eraser_scores, perturbation_scores, ranked_tokens
from textfocus.stats.intervals import mean_interval
from textfocus.stats.mosaic_means import paired_difference


def test_interval_matches_scipy():
    sample = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert mean_interval(sample)[1:3] == pytest.approx(tuple(expected))


def test_one_value_has_no_interval():
    assert mean_interval([0.7]) == (0.7, None, None, 1)
    assert mean_interval([]) == (None, None, None, 0)


def test_the_mosaic_is_the_unit_and_undefined_scores_are_counted():
    row = summarise(
        pl.DataFrame(
            {
                "mosaic": [0, 0, 1, 1, 2, 2],
                "textfocus": [0.6, 0.8, 0.9, None, None, None],
                "rows": [[0], [0], [1], [1], [2], [2]],
                "seconds": [1.0, 1.0, 2.0, 2.0, 6.0, 6.0],
                "model_calls": [10, 10, 20, 20, 30, 30],
                "converged": [True, False, True, True, True, True],
                "completeness_error": [0.1] * 6,
            }
        )
    )
    assert row["textfocus"] == pytest.approx(0.8)
    assert (row["mosaics"], row["undefined_scores"], row["seconds_per_mosaic"]) == (3, 3, 3)
    assert row["converged_share"] == pytest.approx(2 / 3)


def test_methods_are_compared_on_the_mosaics_that_they_share():
    many = pl.DataFrame(
        {"mosaic": [0, 1, 2], "textfocus": [0.9, 0.6, 0.0], "rows": [[0], [1], [2]]}
    )
    few = pl.DataFrame({"mosaic": [1, 0], "textfocus": [0.5, 0.8], "rows": [[1], [0]]})
    assert paired_difference(many, few) == pytest.approx((0.1, 0.1, 0.1, 2))


def test_deletion_and_insertion_follow_the_order():
    weights = np.array([0.1, 0.6, 0.3])
    scores = perturbation_scores(lambda present: present @ weights, np.array([1, 2, 0]))
    assert scores == pytest.approx({"deletion": (0.4 + 0.1) / 2, "insertion": (0.6 + 0.9) / 2})


def test_eraser_averages_over_its_five_shares():
    weights = np.array([0.02] * 8 + [0.24, 0.6])
    scores = eraser_scores(lambda present: present @ weights, np.arange(10)[::-1])
    removed = (3 * 0.6 + 0.84 + 0.9) / 5  # the top 1, 1, 1, 2 and 5 tokens
    assert scores == pytest.approx({"comprehensiveness": removed, "sufficiency": 1 - removed})


def test_tied_tokens_are_ranked_by_lot():
    orders = [ranked_tokens(np.array([0, 0, 1, -1, 0]), seed) for seed in range(30)]
    assert {(order[0], order[-1]) for order in orders} == {(2, 3)}
    assert {order[1] for order in orders} == {0, 1, 4}
