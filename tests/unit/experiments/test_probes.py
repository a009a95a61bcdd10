from textfocus import GrammarSHAP
from textfocus.experiments.phrase_evaluation.measurements import (
    deletion_and_insertion,
    separator_share,
)
from textfocus.models.wrappers import as_model
from textfocus.text.levels import Hierarchy
from tiny_models import classifier_with


def test_probes_on_a_model_that_adds_up_its_tokens(tiny_classifier, pairs):
    classifier = classifier_with(lambda words: 5 * words.sum(1)[:, :2], like=tiny_classifier)
    text = "a warm funny film but a cold clumsy plot and dull songs"
    token_ids, offsets = classifier.tokens.encode([text])[0]
    hierarchy = Hierarchy.build(pairs.parse(text), offsets)
    model = as_model(classifier)
    subject = model.bind(model.read((text,), pairs.parse))
    right = GrammarSHAP(classifier, pairs, output="probability").explain(text)
    wrong = right.for_class(1 - right.classes.index(right.target))
    found = deletion_and_insertion(subject, hierarchy, {"right": right, "wrong": wrong}, 0)
    deletion, insertion = (
        [found[name][f"{curve}_by_masking"] for name in ("right", "random", "wrong")]
        for curve in ("deletion", "insertion")
    )
    assert deletion[0] < deletion[1] < deletion[2]
    assert insertion[0] > insertion[1] > insertion[2]

    # A background text of the same length has its own SEP there, so swapping it changes nothing.
    same_length = ["dull " * len(token_ids)]
    assert separator_share(subject, hierarchy, same_length, "logit", 0) < 0.003
    assert separator_share(subject, hierarchy, ["dull"], "logit", 0) > 0.01
