import numpy as np
import pytest

from textfocus.methods.shapley import design
from textfocus.methods.shapley.design import most_informative, rounds, whole_levels
from textfocus.methods.shapley.exact import all_coalitions, exact_values, is_covered
from textfocus.methods.shapley.surrogate import covariance

LEVELS = [np.arange(7), np.array([0, 0, 1, 2, 2, 2, 3])]
PAIRS = all_coalitions(7)[1::2][::-1]
DECAYS = np.full(7, design._TOTAL_DECAY / 7)


def remaining_variance(known):
    """Of all Shapley values, by conditioning on `known` over the whole table of pairs."""

    def odd_games(present):
        return (present[:, None] == PAIRS).all(2) * 1.0 - (present[:, None] != PAIRS).all(2)

    weights = np.vstack([exact_values(odd_games, level).values for level in LEVELS])
    cross = covariance(PAIRS, known, DECAYS)
    explained = cross @ np.linalg.solve(covariance(known, known, DECAYS), cross.T)
    return np.trace(weights @ (covariance(PAIRS, PAIRS, DECAYS) - explained) @ weights.T)


def test_each_choice_leaves_the_least_variance():
    known, candidates = PAIRS[:3], PAIRS[3:]
    for chosen in most_informative(candidates, known, LEVELS, 8):
        others = [one for one in candidates if not (one == known).all(1).any()]
        least = min(remaining_variance(np.vstack([known, one])) for one in others)
        known = np.vstack([known, candidates[chosen]])
        assert remaining_variance(known) == pytest.approx(least, rel=1e-5)


def test_a_small_level_is_covered_from_the_start():
    levels = [np.arange(12), np.arange(12) // 3]
    assert [is_covered(level, whole_levels(levels, 128)) for level in levels] == [False, True]
    assert not is_covered(levels[1], whole_levels(levels, 128)[:-1])


def test_the_rounds_end_when_no_coalition_is_left():
    *_, pairs = rounds(LEVELS, PAIRS[:1], 10_000, seed=0)
    assert sorted(pairs.tolist()) == sorted(PAIRS.tolist())
