"""ContextCite and guided ablation, on games whose effects are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

import textfocus
from random_generators import random_generator, stock_log_probability
from textfocus.methods.perturbation import guided_ablation
from tiny_models import values


def additive(effects):
    """A text with a word for each effect, and a function that sums those of the words it gets."""
    by_word = {f"w{number}": effect for number, effect in enumerate(effects)}
    return lambda texts: [sum(map(by_word.get, text.split())) for text in texts], " ".join(by_word)


@given(st.integers(5, 60), st.randoms(use_true_random=False))
def test_guided_ablation_finds_the_one_source_that_matters(count, random):
    effects = [random.uniform(-0.1, 0.1) for _ in range(count)]
    effects[planted := random.randrange(count)] = 10
    found = textfocus.explain(*additive(effects), "guided_ablation", seed=random.randrange(99))
    assert np.argmax(values(found)) == planted
    assert values(found)[planted] == pytest.approx(10, rel=0.25)


def test_few_sources_get_their_exact_mean_effects():
    def both(texts):
        return [4 * ("a" in text and "b" in text) + ("c" in text) for text in texts]

    assert values(textfocus.explain(both, "a b c d", "guided_ablation")) == [2, 2, 1, 0]


@pytest.mark.filterwarnings("ignore:.*Every value is zero")
def test_a_model_that_ignores_its_text_gives_no_source_a_value():
    assert not any(values(textfocus.explain(*additive([0] * 9), "guided_ablation")))


def test_a_budget_sizes_the_masks():
    assert textfocus.explain(*additive(range(12)), "guided_ablation", budget=9).model_calls <= 9


def test_the_posterior_is_that_of_a_bayesian_regression(monkeypatch):
    monkeypatch.setattr(guided_ablation, "_STEPS", 1)
    random = np.random.default_rng(0)
    kept, outputs, prior = random.random((6, 9)) < 0.5, random.normal(size=6), random.random(9)
    design, observed = kept - kept.mean(0), (outputs - outputs.mean()) / outputs.std()
    covariance = np.linalg.inv(design.T @ design / guided_ablation._NOISE + np.diag(1 / prior))
    found = guided_ablation.sparse_posterior(kept, outputs, prior)
    assert found.covariance == pytest.approx(covariance)
    assert found.mean == pytest.approx(covariance @ design.T @ observed / guided_ablation._NOISE)


@pytest.mark.filterwarnings("ignore:.*no context at all")
def test_context_cite_is_a_lasso_on_the_stock_models_log_odds_for_each_token():
    parts, sources = random_generator("llama"), np.array(["One.", " Two two.", " Three.", " Four."])
    found = textfocus.explain(
        parts, "".join(sources), "context_cite", question="Q", answer="ab", samples=12
    )
    kept = np.random.default_rng(0).random((12, 4)) < 0.5
    chances = np.exp(
        [stock_log_probability(*parts, "".join(sources[row]), "Q", "ab") for row in kept]
    )
    lasso = Lasso(0.01).fit(
        (kept - kept.mean(0)) / kept.std(0), np.log(chances / (1 - chances)) / 2
    )
    assert values(found) == pytest.approx(2 * lasso.coef_ / kept.std(0), abs=1e-3)
