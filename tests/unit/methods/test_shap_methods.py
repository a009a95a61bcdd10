import numpy as np
import pytest
import shap

import textfocus
from textfocus import Classifier, GrammarSHAP
from textfocus.explanations.request import make_request
from textfocus.explanations.run import explain_inputs
from textfocus.methods.shapley.partition_shap import masker_trees
from textfocus.models.wrappers import as_model
from tiny_models import random_model, values

TEXT = "a warm but dull film"


@pytest.mark.parametrize("background", [[], ["cold", "the soup was rich and the bread hot"]])
@pytest.mark.parametrize("text", [TEXT, "warm"])
def test_shaps_exact_word_values_are_ours(tiny_classifier, pairs, background, text):
    request = make_request("kernel_shap", background=background).over(pairs)
    [theirs] = explain_inputs(as_model(tiny_classifier), [(text,)], request)
    ours = GrammarSHAP(tiny_classifier, pairs, background=background).explain(text)
    assert values(theirs) == pytest.approx(values(ours), abs=1e-5)
    assert theirs.baseline_output == pytest.approx(ours.baseline_output, abs=1e-5)
    assert len(theirs.levels) == len(ours.levels)
    assert values(theirs, -1) == pytest.approx([sum(values(theirs))])


def test_kernel_shap_keeps_more_than_ten_words(tiny_classifier):
    text = "the soup was rich and the bread was hot but the film was dull"
    explanation = textfocus.explain(tiny_classifier, text, "kernel_shap", samples=60)
    assert np.count_nonzero(values(explanation)) == 14


@pytest.mark.slow
def test_partition_shap_matches_shap_on_strings(tiny_classifier):
    tokenizer = tiny_classifier.tokenizer

    def score(texts):
        return tiny_classifier.outputs(tokenizer(list(texts))["input_ids"])

    masker = shap.maskers.Text(mask_token="[MASK]", collapse_mask_token=False)
    expected = shap.PartitionExplainer(score, masker)([TEXT], silent=True)
    found = textfocus.explain(tiny_classifier, TEXT, "partition_shap", target=1)
    assert values(found) == pytest.approx(expected.values[0, :, 1], abs=1e-4)
    [tree] = masker_trees(TEXT)
    sizes = [TEXT[node.start : node.end].count(" ") + 1 for node in tree.walk() if node.children]
    assert sorted(sizes) == sorted(masker.clustering(TEXT)[:, 3])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("text", ["a", "ok 😀 [SEP]"])
def test_partition_shap_spans_the_same_range_as_grammar_shap(family, text, pairs):
    classifier = Classifier(*random_model(family))
    theirs = textfocus.explain(classifier, text, "partition_shap")
    ours = GrammarSHAP(classifier, pairs).explain(text)
    assert [sum(values(theirs))] == pytest.approx(values(ours, -1), abs=1e-4)
