"""Texts of different lengths in one batch get the values that each gets alone."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from captum.attr import GradientShap
from hypothesis import given
from hypothesis import strategies as st

import textfocus
from textfocus import Classifier, TextFocusError
from textfocus.core.seeds import numpy_seed
from textfocus.explanations.request import make_request
from textfocus.explanations.run import explain_each
from textfocus.methods.deeplift import full as deeplift_full
from textfocus.methods.registry import METHODS
from textfocus.models.memory import in_batches
from textfocus.models.wrappers import as_model
from tiny_models import FAMILIES, attribute, attribute_all, example_of, random_model, values

TEXTS = ["a warm film", "dull", "the soup was cold", "a cold film", "not good, not bad", "good"]
GRADIENT_METHODS = [
    name for name, entry in METHODS.items() if entry.needs == "gradients" and name != "gradient"
]
SETTINGS = {"gradient_shap": {"max_samples": 6}, "integrated_gradients": {"max_nodes": 9}}


def examples_for(classifier):
    return [
        example_of(classifier, text, targets=[(0,), (1,), (0, 1)][number % 3], seed=number)
        for number, text in enumerate(TEXTS)
    ]


def assert_same(together, alone):
    for found, expected in zip(together, alone, strict=True):
        assert found.values == pytest.approx(expected.values, abs=2e-3 * abs(expected.values).max())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_padded_batch_gives_the_values_of_the_models_own_operations_on_each_text(family):
    classifier = Classifier(*random_model(family), device="cpu")
    examples, plain = examples_for(classifier), classifier.without_fast_paths()
    assert classifier.runner.can_pad
    for name in GRADIENT_METHODS:
        settings = SETTINGS.get(name, {})
        alone = [attribute(name, plain, example, **settings) for example in examples]
        assert_same(attribute_all(name, classifier, examples, **settings), alone)


@pytest.mark.parametrize("family", FAMILIES)
def test_texts_of_one_length_share_their_baselines_pass(family):
    classifier = Classifier(*random_model(family), device="cpu")
    examples = [replace(example, targets=(1,)) for example in examples_for(classifier)]
    with mock.patch.object(
        deeplift_full, "contributions", wraps=deeplift_full.contributions
    ) as spy:
        attribute_all("deeplift_full", classifier, examples)
    [(_, inputs, baselines, *_)] = [call.args for call in spy.call_args_list]
    assert len(inputs) == len(TEXTS)
    assert len(baselines) == len({len(example.token_ids) for example in examples}) < len(TEXTS)


def test_a_model_that_reorders_its_rows_is_explained_text_by_text():
    model, tokenizer = random_model("modernbert")
    model.model.final_norm.register_forward_pre_hook(lambda _, given: given[0].roll(1, 0))
    model.model.final_norm.register_forward_hook(lambda _, __, result: result.roll(-1, 0))
    classifier = Classifier(model, tokenizer, device="cpu")
    examples = [replace(example, targets=(1,)) for example in examples_for(classifier)]
    alone = [attribute("deeplift_full", classifier, example) for example in examples]
    assert_same(attribute_all("deeplift_full", classifier, examples), alone)


def test_a_model_that_reads_its_padding_gets_none():
    model, tokenizer = random_model("modernbert")
    model.model.final_norm.register_forward_hook(lambda _, __, x: x + 1e-4 * x.mean(1, True))
    classifier = Classifier(model, tokenizer, device="cpu")
    assert not classifier.runner.can_pad
    examples = examples_for(classifier)
    alone = [attribute("gradient_l2", classifier, example) for example in examples]
    assert_same(attribute_all("gradient_l2", classifier, examples), alone)


@pytest.mark.parametrize("method", ["deeplift_full", "integrated_gradients", "occlusion"])
def test_pairs_keep_their_own_token_types_in_a_batch(method):
    classifier = Classifier(*random_model("bert"), device="cpu")
    pairs = [("a warm film", "good"), ("good", "a warm film"), ("dull", "bad"), "a cold film"]
    for pair, found in zip(pairs, textfocus.explain(classifier, pairs, method), strict=True):
        alone = textfocus.explain(classifier.without_fast_paths(), pair, method)
        assert values(found) == pytest.approx(values(alone), abs=1e-3)


def test_gradient_shap_makes_captums_draws(tiny_classifier):
    example = example_of(tiny_classifier, TEXTS[2], targets=(1,), seed=7)
    subject = as_model(tiny_classifier).bind(example)
    whole, baseline = subject.embed(), subject.embed("mask")

    def forward(text):
        ends = whole.expand(len(text), -1, -1)
        return tiny_classifier.forward(torch.cat([ends[:, :1], text, ends[:, -1:]], 1))

    with numpy_seed(7), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(7)
        noise = 0.1 * subject.embedding_spread()
        theirs = GradientShap(forward).attribute(whole[:, 1:-1], baseline[:, 1:-1], 4, noise, 1)
    ours = attribute("gradient_shap", tiny_classifier, example, max_samples=4).values
    assert ours[:, 1:-1] == pytest.approx(theirs.detach().sum(-1).numpy(), abs=1e-4)


def test_texts_are_explained_for_their_predicted_class_without_a_pass_to_predict_it(
    tiny_classifier,
):
    expected = textfocus.attribute(tiny_classifier, TEXTS, "gradient")["target"]
    with mock.patch.object(Classifier, "outputs", side_effect=AssertionError):
        found = textfocus.attribute(tiny_classifier, TEXTS, "deeplift_full", baseline="unk")[
            "target"
        ]
    assert found.to_list() == expected.to_list()
    assert set(found) == {0, 1}


def test_an_input_that_cannot_be_read_costs_no_other_its_explanation(tiny_classifier):
    inputs = [(text,) for text in [*TEXTS[:2], "word " * 600, *TEXTS[3:]]]
    model, request = as_model(tiny_classifier), make_request("gradient_l2")
    found = list(explain_each(model, inputs, request, lambda number, _: [number % 2]))
    assert [n for n, one in enumerate(found) if isinstance(one, TextFocusError)] == [2]
    assert [(one.text, one.target) for one in found[3:5]] == [
        (TEXTS[3], "positive"),
        (TEXTS[4], "negative"),
    ]


@pytest.mark.parametrize("method", ["occlusion", "deeplift_full"])
def test_a_budget_is_kept_or_refused(tiny_classifier, method):
    with pytest.raises(TextFocusError, match="budget"):
        textfocus.explain(tiny_classifier, "the soup was cold and bad", method, budget=7)


@given(
    st.lists(st.integers(1, 40), max_size=30),
    st.integers(1, 200),
    st.sampled_from(["packed", "padded", "none"]),
)
def test_batches_keep_to_the_budget_and_results_to_their_order(lengths, budget, sharing):
    def work(rows):
        own = np.take(lengths, rows)
        assert (
            len(rows) == 1 or (own.sum() if sharing == "packed" else own.max() * len(own)) <= budget
        )
        assert sharing != "none" or len(set(own)) == 1
        return rows.tolist()

    owner = mock.Mock(batch_tokens=budget, device=torch.device("cpu"))
    assert in_batches(work, lengths, owner, sharing) == list(range(len(lengths)))
