import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from textfocus.stats.sign_flips import flip_signs

DIFFERENCES = st.lists(st.integers(-50, 100), min_size=6, max_size=12)


@pytest.mark.parametrize("count", [3, 8, 12])
def test_the_p_value_is_scipys_exact_one(count):
    values = np.random.default_rng(count).normal(0.4, 1, count)
    exact = stats.permutation_test(
        [values], np.mean, permutation_type="samples", alternative="greater"
    )
    assert flip_signs(values).p_value == pytest.approx(exact.pvalue)


@given(DIFFERENCES)
def test_the_interval_is_above_zero_exactly_when_the_test_says_so(values):
    result = flip_signs(values)
    assert (result.low > 0) == (result.p_value <= 0.025)
    assert result.low <= result.mean <= result.high


def test_five_equal_differences_prove_nothing():
    assert flip_signs([1.0] * 5) == (1, None, None, 1 / 32)


def test_a_cluster_counts_once_in_the_test_and_whole_in_the_mean():
    assert flip_signs([1.0] * 9 + [11], [7] * 9 + [3]) == (2, None, None, 1 / 4)


def test_the_interval_covers_the_mean_where_subsets_are_drawn():
    samples = np.random.default_rng(0).laplace(1, 2, (200, 17))
    covered = [result.low < 1 < result.high for result in map(flip_signs, samples)]
    assert 0.91 < np.mean(covered) < 0.99
