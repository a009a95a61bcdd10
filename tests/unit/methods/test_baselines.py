import numpy as np
import pytest
import shap

from textfocus import Classifier, GrammarSHAP
from textfocus.experiments.phrases.probes import deletion_and_insertion, separator_share
from textfocus.methods.baselines import PartitionShap, additive_kernel_shap
from textfocus.parsing.levels import Hierarchy
from tiny_models import random_model

TEXT = "a warm but dull film"


def values(explanation, level=0):
    return [phrase.value for phrase in explanation.levels[level]]


@pytest.mark.parametrize("background", [[], ["cold", "the soup was rich and the bread hot"]])
@pytest.mark.parametrize("text", [TEXT, "warm"])
def test_shaps_exact_word_values_are_ours(tiny_classifier, pairs, background, text):
    theirs = additive_kernel_shap(tiny_classifier, text, pairs.parse(text), background)
    ours = GrammarSHAP(tiny_classifier, pairs, background=background).explain(text)
    assert values(theirs) == pytest.approx(values(ours), abs=1e-5)
    assert theirs.baseline_output == pytest.approx(ours.baseline_output, abs=1e-5)
    assert values(theirs, -1) == pytest.approx([sum(values(theirs))])


def test_kernel_shap_keeps_more_than_ten_words(tiny_classifier, pairs):
    text = "the soup was rich and the bread was hot but the film was dull"
    explanation = additive_kernel_shap(tiny_classifier, text, pairs.parse(text), [], samples=60)
    assert np.count_nonzero(values(explanation)) == 14


def test_partition_shap_matches_shap_on_strings(tiny_classifier):
    tokenizer = tiny_classifier.tokenizer

    def score(texts):
        return tiny_classifier.outputs(
            [np.array(ids) for ids in tokenizer(list(texts))["input_ids"]]
        )

    expected = shap.PartitionExplainer(score, shap.maskers.Text(tokenizer))([TEXT], silent=True)
    found = PartitionShap(tiny_classifier).explain(TEXT).for_class(1)
    assert values(found) == pytest.approx(expected.values[0, 1:-1, 1], abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("text", ["a", "ok 😀 [SEP]"])
def test_partition_shap_spans_the_same_range_as_grammar_shap(family, text, pairs):
    classifier = Classifier(*random_model(family))
    theirs, ours = (
        PartitionShap(classifier).explain(text),
        GrammarSHAP(classifier, pairs).explain(text),
    )
    assert values(theirs, -1) == pytest.approx(values(ours, -1), abs=1e-4)


def test_probes_on_a_model_that_adds_up_its_tokens(tiny_model, pairs):
    classifier = Classifier.load(tiny_model)
    classifier.forward = lambda embeddings: 5 * embeddings.sum(1)[:, :2]
    text = "a warm funny film but a cold clumsy plot and dull songs"
    token_ids, offsets = classifier.tokens.encode([text])[0]
    hierarchy = Hierarchy.build(pairs.parse(text), offsets)
    right = GrammarSHAP(classifier, pairs, output="probability").explain(text)
    wrong = right.for_class(1 - right.classes.index(right.target))
    found = deletion_and_insertion(
        classifier, token_ids, hierarchy, {"right": right, "wrong": wrong}, 0
    )
    deletion, insertion = (
        [found[name][f"{curve}_by_masking"] for name in ("right", "random", "wrong")]
        for curve in ("deletion", "insertion")
    )
    assert deletion[0] < deletion[1] < deletion[2]
    assert insertion[0] > insertion[1] > insertion[2]

    # A background text of the same length has its own SEP there, so swapping it changes nothing.
    same_length = ["dull " * len(token_ids)]
    assert separator_share(classifier, token_ids, hierarchy, same_length, "logit", 0) < 0.003
    assert separator_share(classifier, token_ids, hierarchy, ["dull"], "logit", 0) > 0.01
