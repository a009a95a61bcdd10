import numpy as np
import pytest

from textfocus.stats.intervals import share_interval, spread_ratio, unpaired_difference


def test_wilsons_interval_for_a_worked_case():
    assert share_interval(8, 10) == pytest.approx((0.8, 0.4902, 0.9433, 10), abs=1e-4)


def test_unpaired_intervals_cover_the_truth():
    random = np.random.default_rng(0)
    intervals = [
        unpaired_difference(random.normal(1, 3, 8), random.normal(0, 1, 30)) for _ in range(300)
    ]
    assert 0.91 < np.mean([low < 1 < high for _, low, high, _ in intervals]) < 0.99


def test_a_spread_ratio_tells_double_from_equal():
    random = np.random.default_rng(0)
    _, low, high, _ = spread_ratio(random.normal(0, 1, 100), random.normal(5, 2, 100))
    assert 0.3 < low < 0.5 < high < 0.8


@pytest.mark.parametrize("interval", [unpaired_difference, spread_ratio])
@pytest.mark.parametrize("samples", [([], [1, 2]), ([1], [1, 2]), ([1, 1], [1, 1])])
def test_too_little_gives_no_interval(interval, samples):
    assert interval(*samples).low is None
