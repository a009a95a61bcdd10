import pytest

from textfocus.experiments.variance.analysis import fitted_exponent, predicted_std, simulate_scores


@pytest.mark.parametrize(("mean_length", "size"), [(20, 4), (100, 4), (100, 2)])
def test_the_simulation_meets_the_closed_form(mean_length, size):
    scores = simulate_scores(mean_length, size, 3000, seed=0)
    assert scores.mean() == pytest.approx(0.5, abs=0.005)
    assert scores.std() == pytest.approx(predicted_std(mean_length, size), rel=0.06)


def test_no_text_is_empty_and_a_seed_repeats():
    assert (simulate_scores(1, 4, 200, seed=1) == simulate_scores(1, 4, 200, seed=1)).all()
    assert 0 <= simulate_scores(1, 4, 200, seed=1).min() < 0.2


@pytest.mark.parametrize("power", [-0.5, -1])
def test_the_fit_recovers_a_power(power):
    lengths = [5, 20, 80, 300]
    assert fitted_exponent(lengths, [3 * n**power for n in lengths]).mean == pytest.approx(power)
