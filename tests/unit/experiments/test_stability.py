from itertools import permutations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus.experiments.stability.analysis import (
    attribution_stability,
    chance_overlap,
    rank_biased_overlap,
)

ORDERS = st.integers(1, 30).flatmap(
    lambda n: st.tuples(st.permutations(range(n)), st.permutations(range(n)))
)


def overlap_by_sets(first, second, p):
    """RBO by its definition, an endless sum, with the agreement frozen at the lists' end."""
    total = 0
    for depth in range(1, 1000):
        seen = min(depth, len(first))
        total += (1 - p) * p ** (depth - 1) * len({*first[:seen]} & {*second[:seen]}) / seen
    return total


@pytest.mark.parametrize(
    ("other", "expected"),
    [([0, 1, 2, 3, 4], 1), ([1, 0, 2, 4, 3], 0.881775), ([4, 3, 2, 1, 0], 0.737775)],
)
def test_worked_values(other, expected):
    assert rank_biased_overlap([0, 1, 2, 3, 4], other, 0.9) == pytest.approx(expected)


@given(ORDERS, st.floats(0.1, 0.95))
def test_it_equals_the_definition(orders, p):
    assert rank_biased_overlap(*orders, p) == pytest.approx(overlap_by_sets(*orders, p))


@pytest.mark.parametrize("length", [1, 2, 6])
def test_chance_is_the_mean_over_all_orders(length):
    every = [
        rank_biased_overlap(range(length), other, 0.9) for other in permutations(range(length))
    ]
    assert chance_overlap(length, 0.9) == pytest.approx(fmean(every))


def test_stability_averages_all_pairs_by_signed_value_without_special_tokens():
    values = [9, 5, 4, 3, 2, 1, -9, 50, 40, 0, 0, -70, 9, 1, 2, 3, 4, 5]
    segments = [-1, *[0] * 5, -1, *[1] * 5, -1, *[2] * 5]
    assert attribution_stability(values, segments, 0.9) == pytest.approx((1 + 2 * 0.737775) / 3)


def test_attributions_that_rank_nothing_are_not_stable_but_undefined():
    assert attribution_stability([0, 0, 0, 0], [0, 0, 1, 1], 0.9) is None
