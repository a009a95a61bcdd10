import numpy as np
import pytest
from scipy.optimize import approx_fprime

from textfocus.methods.shapley.exact import all_coalitions
from textfocus.methods.shapley.surrogate import (
    common_decays,
    factor,
    likelihood_and_slopes,
    own_decays,
)

PAIRS = all_coalitions(8)[1::2][np.random.default_rng(0).permutation(128)[:60]]
DECAYS = np.linspace(0.1, 0.6, 8)


def game(present):
    return np.tanh(4 * present[:, [0]] * present[:, [1]] - 2 * present[:, [2]]) + present.mean(
        1, keepdims=True
    )


OBSERVED = (game(PAIRS) - game(~PAIRS)) / 2


def test_the_covariance_is_that_of_the_kernels_odd_part():
    differ = PAIRS[:, None] != PAIRS
    expected = (np.exp(-(differ @ DECAYS)) - np.exp(-(~differ @ DECAYS))) / 2
    lower = factor(PAIRS, DECAYS)
    assert lower @ lower.T == pytest.approx(expected, abs=1e-6)


def test_the_slopes_match_finite_differences():
    expected = approx_fprime(DECAYS, lambda d: likelihood_and_slopes(PAIRS, OBSERVED, d)[0], 1e-6)
    assert likelihood_and_slopes(PAIRS, OBSERVED, DECAYS)[1] == pytest.approx(expected, rel=1e-3)


def test_players_that_interact_get_the_largest_decays():
    decays = own_decays(PAIRS, OBSERVED, common_decays(PAIRS, OBSERVED))
    assert decays[:3].min() > decays[3:].max()
