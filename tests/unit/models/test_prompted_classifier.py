import numpy as np
import pytest
import torch

import textfocus
from random_generators import random_generator
from textfocus import TextFocusError
from textfocus.data import BUNDLED_SAMPLE
from tiny_models import values

PROMPT = {"template": "Review: {text}\nIt is\n", "label_words": {"neg": "bad", "pos": "good"}}
pytestmark = pytest.mark.filterwarnings("ignore:.*With every word")


@torch.no_grad()
def stock_probability(model, tokenizer, prompt):
    """Of `good`, given that the model starts to write `bad` or `good`."""
    start = {"decoder_input_ids": torch.tensor([[0]])} if model.config.is_encoder_decoder else {}
    logits = model(**tokenizer(prompt, return_tensors="pt"), **start).logits[0, -1]
    return logits[tokenizer.convert_tokens_to_ids(["b", "g"])].softmax(0)[1].item()


@pytest.mark.parametrize("family", ["qwen2", "t5"])
def test_its_probability_is_the_stock_models_and_its_values_add_up(family):
    parts, texts = random_generator(family), ["a warm film", "dull", "a cold film"]
    for text, found in zip(
        texts, textfocus.explain(parts, texts, target="pos", **PROMPT), strict=True
    ):
        expected = stock_probability(*parts, PROMPT["template"].format(text=text))
        assert found.probability == pytest.approx(expected, abs=1e-4)
        assert [word.text for word in found.levels[0]] == text.split()
        assert sum(values(found)) == pytest.approx(found.output - found.baseline_output, abs=1e-3)


def test_a_pair_fills_two_fields_in_any_order():
    parts, prompt = random_generator("qwen2"), PROMPT | {"template": "{pair} / {text}\n"}
    found = textfocus.explain(parts, ("a b", "c"), "occlusion", target="pos", **prompt)
    assert found.probability == pytest.approx(stock_probability(*parts, "c / a b\n"), abs=1e-4)
    assert [(word.field, word.text) for word in found.levels[0]] == [(0, "a"), (0, "b"), (1, "c")]


def test_windows_leave_room_for_the_template():
    model, tokenizer = random_generator("gpt2", n_positions=60)
    found = textfocus.explain((model, tokenizer), "a warm film. " * 10, windows=True, **PROMPT)
    assert found.windows > 3
    assert sum(values(found)) == pytest.approx(found.output - found.baseline_output, abs=1e-3)


def test_its_mosaics_stand_within_the_template():
    parts = random_generator("qwen2")
    mosaics = textfocus.build_mosaics(
        parts,
        BUNDLED_SAMPLE,
        1,
        labels={"negative": "neg", "positive": "pos"},
        min_accuracy=0,
        **PROMPT,
    )
    [mosaic] = mosaics.iter_rows(named=True)
    assert (
        mosaic["token_ids"] == parts[1](PROMPT["template"].format(text=mosaic["text"]))["input_ids"]
    )
    found = textfocus.attribute(parts, mosaics, "deeplift_full", **PROMPT)
    assert np.max(found["completeness_error"].to_numpy()) < 1e-3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"label_words": ["good", "great"]}, "does not tell it from the others"),
        ({"label_words": ["good"]}, "at least two classes"),
        ({"label_words": "good,bad"}, "as a list"),
        ({"template": None}, "with a template"),
        ({"template": "{text} {question}"}, "{question} has no value"),
        ({"inputs": ("a", "b")}, "a pair needs a template"),
    ],
)
def test_bad_input_names_its_cause(given, cause):
    with pytest.raises(TextFocusError, match=cause):
        textfocus.explain(random_generator("qwen2"), **{"inputs": "a film", **PROMPT, **given})
