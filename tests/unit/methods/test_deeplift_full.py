import numpy as np
import pytest

from textfocus import Classifier
from tiny_models import FAMILIES, attribute, example_of, random_model

TEXTS = ("a fine film", "dull and slow")


def explain(classifier, **settings):
    example = example_of(classifier, *TEXTS)
    return example, attribute("deeplift_full", classifier, example, **settings)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_accounts_for_the_stock_models_whole_change(family):
    classifier = Classifier(*random_model(family), device="cpu")
    example, result = explain(classifier, baseline="unk")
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
