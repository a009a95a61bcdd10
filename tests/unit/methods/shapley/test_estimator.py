from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus import TextFocusError
from textfocus.methods.shapley.estimator import estimate_levels, expected_error, fewest_coalitions
from textfocus.methods.shapley.exact import all_coalitions, exact_values, odd_parts
from textfocus.methods.shapley.regression import regression_values
from textfocus.methods.shapley.surrogate import surrogate_values

ESTIMATORS = ["surrogate", "regression"]


def network_game(players, seed):
    """Saturating units, each over a few players: interactions of every order."""
    rng = np.random.default_rng(seed)
    first = rng.normal(size=(players, 12)) * (rng.random((players, 12)) < 0.5)
    shift, second = rng.normal(size=12), rng.normal(size=(12, 2))
    return lambda present: np.tanh((present - 0.5) @ first * 1.5 + shift) @ second


def nested_levels(players):
    return [np.arange(players) * groups // players for groups in (players, players - 3, 4, 1)]


def by_definition(game, grouping):
    groups = grouping.max() + 1
    orders = list(permutations(range(groups)))
    total = 0
    for order in orders:
        place = np.argsort(order)
        steps = game(np.array([place[grouping] < size for size in range(groups + 1)]))
        total += np.diff(steps, axis=0)[place]
    return total / len(orders)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_small_games_equal_brute_force(estimator):
    game = network_game(6, 0)
    levels = [np.arange(6), np.array([0, 1, 0, 2, 2, 1]), np.zeros(6, int)]
    for level, found in zip(levels, estimate_levels(game, levels, 64, estimator), strict=True):
        assert found.values == pytest.approx(by_definition(game, level))
        assert not found.stderr.any()


@pytest.mark.parametrize("players", [5, 6])
def test_each_estimator_is_exact_once_it_has_seen_everything(players):
    game, words = network_game(players, 1), np.arange(players)
    pairs = all_coalitions(players)[::-2]
    observed = odd_parts(game, pairs)
    smaller = np.where(pairs.sum(1, keepdims=True) > players / 2, ~pairs, pairs)[1:]
    by_word, by_group = surrogate_values(pairs, observed, [words, words % 3])
    for grouping, found in [
        (words, regression_values(smaller, odd_parts(game, smaller), 2 * observed[0])),
        (words, by_word),
        (words % 3, by_group),
    ]:
        assert found.values == pytest.approx(by_definition(game, grouping), abs=1e-3)
        assert found.stderr.max() < 2e-3


@settings(max_examples=40)
@given(st.integers(8, 60), st.integers(0, 300), st.sampled_from(ESTIMATORS), st.integers(0, 99))
def test_levels_add_up_within_one_budget_and_no_coalition_is_repeated(
    players, spare, estimator, seed
):
    game, levels, asked = network_game(players, seed), nested_levels(players), []
    budget = fewest_coalitions(levels, estimator) + spare

    def counted(present):
        asked.extend(map(bytes, present))
        return game(present)

    estimates = estimate_levels(counted, levels, budget, estimator, seed)
    change = game(np.ones((1, players))) - game(np.zeros((1, players)))
    assert len(set(asked)) == len(asked) <= budget
    for found in estimates:
        assert found.values.sum(0) == pytest.approx(change[0], abs=1e-8)
        assert np.isfinite(found.stderr).all()


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_additive_game_of_many_players_is_recovered(estimator):
    weights = np.random.default_rng(0).normal(size=(150, 1))
    [found] = estimate_levels(lambda present: present @ weights, [np.arange(150)], 900, estimator)
    assert np.linalg.norm(found.values - weights) < 0.03 * np.linalg.norm(weights)


def test_a_constant_game_has_no_value_and_no_error():
    [found] = estimate_levels(lambda present: np.ones((len(present), 1)), [np.arange(20)], 100)
    assert not found.values.any()
    assert not found.stderr.any()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("budget", [300, 800])
@pytest.mark.slow
def test_standard_errors_cover_the_truth_as_often_as_they_claim(estimator, budget):
    errors, levels = [], nested_levels(14)[:2]
    for seed in range(25):
        game = network_game(14, seed)
        for level, found in zip(
            levels, estimate_levels(game, levels, budget, estimator, seed), strict=True
        ):
            if found.stderr.any():
                errors.extend(
                    (abs(found.values - exact_values(game, level).values) / found.stderr).flat
                )
    assert np.mean(np.less(errors, 1)) == pytest.approx(0.68, abs=0.1)
    assert np.mean(np.less(errors, 1.96)) == pytest.approx(0.95, abs=0.045)


def run_to(tolerance, game, levels, budget=3000):
    asked = []

    def counted(present):
        asked.extend(map(bytes, present))
        return game(present)

    estimates = estimate_levels(counted, levels, budget, tolerance=tolerance)
    assert len(set(asked)) == len(asked) <= budget
    return estimates, len(asked)


@pytest.mark.parametrize("seed", range(3))
def test_a_tolerance_takes_the_calls_that_it_needs(seed):
    game, levels = network_game(13, seed), nested_levels(13)
    (_, few), (estimates, many) = (run_to(tolerance, game, levels) for tolerance in (0.15, 0.04))
    assert few < many < 3000
    assert expected_error(estimates) <= 0.04
    for level, found in zip(levels, estimates, strict=True):
        exact = exact_values(game, level).values
        assert np.linalg.norm(found.values - exact) < 0.06 * np.linalg.norm(exact)


def test_an_easy_game_stops_early_and_a_hard_one_at_its_budget():
    levels, weights = [np.arange(20)], np.linspace(-1, 2, 20)[:, None]
    assert run_to(0.02, lambda present: present @ weights, levels)[1] <= 250
    estimates, calls = run_to(0.02, network_game(20, 0), levels, budget=300)
    assert calls == 300
    assert expected_error(estimates) > 0.02


def test_a_budget_too_small_is_refused():
    with pytest.raises(TextFocusError, match="allow 120"):
        estimate_levels(network_game(30, 0), [np.arange(30)], 100)
