import numpy as np
import pytest
import torch
from captum.attr import DeepLift
from torch import nn

from textfocus import Classifier, TextFocusError
from textfocus.methods.deeplift_full import deeplift_full
from textfocus.methods.deeplift_passes import contributions
from textfocus.pipeline.config import method_settings
from tiny_models import FAMILIES, example_of, random_model

TEXTS = ("a fine film", "dull and slow")


def explain(classifier, **settings):
    example = example_of(classifier, *TEXTS)
    [result] = deeplift_full(classifier, [example], method_settings("deeplift_full", settings))
    return example, result


@pytest.mark.parametrize("family", FAMILIES)
def test_it_accounts_for_the_stock_models_whole_change(family):
    classifier = Classifier(*random_model(family), device="cpu")
    example, result = explain(classifier)
    blank = np.where(example.is_text, classifier.tokens.special_id("unk"), example.token_ids)
    full, empty = classifier.outputs([example.token_ids, blank])
    np.testing.assert_allclose(result.values.sum(-1), full - empty, rtol=1e-3)


def test_on_the_real_model_and_on_probabilities(real_classifier):
    assert explain(real_classifier, output="probability")[1].completeness_error.max() < 1e-3


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_fused_attention_gets_the_rules_of_its_written_out_form(family):
    model, tokenizer = random_model(family, num_key_value_heads=2)
    values = []
    for implementation in ("sdpa", "eager"):
        model.set_attn_implementation(implementation)
        values.append(explain(Classifier(model, tokenizer, device="cpu"))[1].values)
    np.testing.assert_allclose(*values, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Setting forward")
def test_it_equals_captum_where_captum_has_every_rule():
    torch.manual_seed(0)
    layers = [(nn.Linear(6, 6), kind()) for kind in (nn.ReLU, nn.Tanh, nn.Sigmoid)]
    network = nn.Sequential(*(layer for pair in layers for layer in pair)).requires_grad_(False)
    point, baseline = 3 * torch.randn(2, 1, 6)
    ours, _ = contributions(network, point, baseline)
    for target, values in enumerate(ours):
        theirs = DeepLift(network).attribute(point.clone().requires_grad_(), baseline, target)
        torch.testing.assert_close(values, theirs.detach())


def test_a_products_change_is_shared_by_the_other_factors_mean():
    values, change = contributions(
        lambda x: x[:, :1] * x[:, 1:], torch.tensor([[3.0, 5.0]]), torch.tensor([[1.0, 1.0]])
    )
    assert (values.flatten().tolist(), change.item()) == ([2 * 3, 4 * 2], 14)


@pytest.mark.parametrize(
    ("function", "name"),
    [(torch.sin, "sin"), (lambda x: x * (x > 0), "gt"), (lambda x: x.clone().mul_(x), "mul")],
)
def test_an_operation_without_a_rule_is_refused(function, name):
    with pytest.raises(TextFocusError, match=f"no rule for this model's operation '{name}'"):
        contributions(function, torch.ones(1, 2), torch.zeros(1, 2))
