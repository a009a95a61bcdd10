"""Texts that are longer than the model's limit."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textfocus
from textfocus import Classifier, TextFocusError
from textfocus.models.wrappers import as_model
from tiny_models import SAMPLE, random_model, stock_logits, values

LONG = " ".join(text for text, _ in SAMPLE[:7])


@cache
def short_model(family):
    return Classifier(*random_model(family, max_position_embeddings=34))


def windows_of(classifier, *texts):
    spans = as_model(classifier).fit(texts, windows=True, truncate=False)
    return [[text[slice(*span)] for text, span in zip(texts, one, strict=True)] for one in spans]


def mean_logit(classifier, windows):
    return np.mean([stock_logits(classifier.model, classifier.tokenizer, *w)[1] for w in windows])


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@given(
    st.lists(
        st.sampled_from(["warm", "zqxzqx" * 7, ".", " ", " ", "\n\n", "好", "😀"]), max_size=60
    )
)
def test_windows_fit_and_hold_every_character_once(family, pieces):
    classifier, text = short_model(family), "a" + "".join(pieces)
    windows = [window for [window] in windows_of(classifier, text)]
    assert "".join("".join(windows).split()) == "".join(text.split())
    limit = classifier.tokens.frame.max_tokens
    assert all(len(classifier.tokenizer(window)["input_ids"]) <= limit for window in windows)


@pytest.mark.parametrize("method", ["deeplift_full", "kernel_shap", "grammar_shap"])
@pytest.mark.parametrize("texts", [(LONG,), ("a warm film", LONG)], ids=["text", "pair"])
def test_the_mean_of_the_windows_is_explained(method, texts, pairs):
    classifier = short_model("bert")
    settings = {} if method == "deeplift_full" else {"budget": 150}
    settings |= {"parser": pairs} if method == "grammar_shap" else {}
    given = texts if texts[1:] else texts[0]
    explanation = textfocus.explain(classifier, given, method, target=1, windows=True, **settings)
    windows = windows_of(classifier, *texts)
    assert f"read in {len(windows)} windows" in explanation.notes[0]
    assert all(window[-1].endswith(".") for window in windows)
    assert explanation.output == pytest.approx(mean_logit(classifier, windows), abs=1e-5)
    for level in explanation.levels:
        change = explanation.output - explanation.baseline_output
        assert sum(phrase.value for phrase in level) == pytest.approx(change, abs=1e-4)
        assert "".join("".join(p.text for p in level).split()) == "".join("".join(texts).split())


def test_a_perturbation_reruns_only_its_window():
    classifier = short_model("bert")
    explanation = textfocus.explain(classifier, LONG, "occlusion", target=1, windows=True)
    windows = windows_of(classifier, LONG)
    assert explanation.model_calls == len(explanation.levels[0]) + len(windows)
    changed = [*windows[:-1], [windows[-1][0][:-1] + "[MASK]"]]
    expected = mean_logit(classifier, windows) - mean_logit(classifier, changed)
    assert values(explanation)[-1] == pytest.approx(expected, abs=1e-5)


def test_a_pair_is_cut_in_its_longer_text_only():
    classifier = short_model("bert")
    explanation = textfocus.explain(classifier, (LONG, "dull"), truncate=True, target=1)
    kept = (explanation.text, explanation.pair)
    assert (LONG[: -explanation.cut_characters], "dull") == kept
    assert explanation.output == pytest.approx(mean_logit(classifier, [kept]), abs=1e-5)
    with pytest.raises(TextFocusError, match="both are long"):
        textfocus.explain(classifier, (LONG, LONG), windows=True)
