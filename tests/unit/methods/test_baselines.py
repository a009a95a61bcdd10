"""The baseline `auto`, and the note on a baseline that hides evidence."""

import numpy as np
import pytest
import torch
from scipy.special import expit

import textfocus
from random_generators import random_generator, scripted_generator
from textfocus.methods.baselines import neutral_token
from textfocus.methods.registry import method_settings, with_format_1_defaults, without_defaults
from textfocus.models.wrappers import as_model
from tiny_models import classifier_with, random_model, values

TEXT = "warm film"


def leaning(text, unk, mask, pad, empty=0):
    """A classifier whose log-odds are these for TEXT, for each special token, and for no text."""
    like = textfocus.Classifier(*random_model("bert"))
    tokens = ["[CLS]", "[SEP]", "a", "film", "warm", "[UNK]", "[MASK]", "[PAD]"]
    ids = like.tokenizer.convert_tokens_to_ids(tokens)
    table = like.model.get_input_embeddings().weight
    table[ids] = torch.eye(32)[:8]
    pulls = torch.tensor([0, 0, 0, 0, 2 * text, unk, mask, pad, *[0] * 24], dtype=torch.float)

    def forward(embeddings):
        words = embeddings.shape[1] - 2
        odds = (embeddings @ pulls).sum(1) / max(words, 1) + (0 if words else empty)
        return torch.stack([-odds, odds], 1) / 2

    return classifier_with(forward, like=like)


@pytest.mark.parametrize(
    ("leans", "token"),
    [
        ((-3, 0, -2), "mask"),
        ((3, 2, -0.5), "pad"),
        ((0.5, 3, 3), "unk"),
        ((1.1, 1, 1), "unk"),  # no other is clearly better
        ((-9, -7, -8), "unk"),
    ],
)
def test_auto_is_the_token_that_leaves_the_model_most_undecided(leans, token):
    classifier = leaning(4, *leans)
    explanation = textfocus.explain(classifier, TEXT, target=1)
    lean = dict(zip(("unk", "mask", "pad"), leans, strict=True))[token]
    assert explanation.baseline_output == pytest.approx(lean / 2, abs=1e-5)
    assert explanation == textfocus.explain(classifier, TEXT, target=1, baseline=token)
    [row] = textfocus.attribute(classifier, [TEXT], "deeplift_full").to_dicts()
    assert row["values"][1:-1] == pytest.approx(values(explanation), abs=1e-5)


def test_a_token_that_was_never_trained_is_not_chosen():
    classifier = leaning(4, 3, 2, 0)
    assert neutral_token(classifier) == "pad"
    classifier.model.get_input_embeddings().weight[classifier.tokenizer.pad_token_id] *= 1e-3
    assert neutral_token(classifier) == "mask"


@pytest.mark.parametrize(
    "model",
    [
        lambda: textfocus.Classifier(*random_model("gpt2")),
        lambda: textfocus.Classifier(
            *random_model("bert", num_labels=1, problem_type="regression")
        ),
        lambda: as_model(random_generator("llama")),
    ],
    ids=["no mask", "regression", "generator"],
)
def test_a_model_with_nothing_to_choose_by_keeps_unk(model):
    assert neutral_token(model()) == "unk"


@pytest.mark.parametrize("template", ["{text}", "{pair} {text}"])
def test_a_prompted_classifier_whose_blank_leans_gets_another_token(template):
    model, tokenizer = scripted_generator({None: " good", " ": " good", " oak": " good"})
    model.lm_head.weight.data[tokenizer.encode(" bad"), 0] = 4  # undecided after any other token
    prompted = as_model((model, tokenizer), template=template, label_words=["good", "bad"])
    text = "Fine oak" if template == "{text}" else ("Fine oak", "a")
    found = textfocus.explain(prompted, text)
    assert (neutral_token(prompted), found.notes) == ("dot", ())
    assert found.baseline_output == pytest.approx(0, abs=1e-4)
    with pytest.warns(UserWarning, match="--baseline dot"):
        textfocus.explain(prompted, text, baseline="unk")


def test_a_baseline_that_hides_most_of_the_evidence_is_named_with_a_better_one():
    classifier = leaning(4, 3, 0, 2)
    with pytest.warns(UserWarning, match=rf"\[UNK\].* {expit(3):.0%}.*--baseline mask"):
        hidden = textfocus.explain(classifier, TEXT, baseline="unk")
    shown = textfocus.explain(classifier, TEXT)
    assert shown.notes == ()
    assert sum(values(hidden)) < sum(values(shown)) / 2


@pytest.mark.parametrize(
    "leans",
    [(9, 3, 0, 0), (4, 3, 3, 3, 3), (0.9, 0.8, 0, 0), (4, -3, 0, 0)],
    ids=["a small share", "the model's own bias", "too little to matter", "the other class"],
)
def test_a_baseline_that_hides_little_gets_no_note(leans):
    assert textfocus.explain(leaning(*leans), TEXT, baseline="unk").notes == ()


def test_where_every_token_hides_it_the_remedy_is_to_delete():
    with pytest.warns(UserWarning, match="Try lime"):
        textfocus.explain(leaning(4, 3, 3, 3), TEXT)


def test_lime_explains_effects_that_are_too_small_for_its_default_lasso():
    classifier = leaning(0.1, 0, 0, 0)
    assert not any(textfocus.attribute(classifier, [TEXT], "lime")["values"][0])
    # The logit is 0.05. Without "warm" it is 0, and without "film" 0.1.
    assert values(textfocus.explain(classifier, TEXT, "lime")) == pytest.approx(
        [0.05, -0.05], abs=0.002
    )


def test_on_probabilities_a_small_share_of_the_logit_hides_nearly_all():
    with pytest.warns(UserWarning, match="--baseline mask"):
        found = textfocus.explain(leaning(9, 3, 0, 1), TEXT, baseline="unk", output="probability")
    assert np.sum(values(found)) < 0.05


def test_stored_settings_keep_their_baseline():
    def baseline(name, entry):
        return method_settings(name, with_format_1_defaults(name, entry)).baseline

    assert baseline("deeplift_full", {}) == baseline("mine", {"method": "deeplift_full"}) == "unk"
    assert baseline("deeplift_full", {"baseline": "pad"}) == "pad"
    assert baseline("deeplift", {}) == "mask"
    assert without_defaults({"method": "deeplift_full", "baseline": "unk"})["baseline"] == "unk"
