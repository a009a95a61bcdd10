"""A sample of the benchmarks' sweeps of families, with every kind of forward path."""

from dataclasses import replace

import pytest

import generator_families
import textfocus
from model_families import INPUTS, METHODS, cases, check, judged, usable_model

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

# Each family with one kind of tokenizer.
MATCHING = {
    "bert": "bert",
    "deberta-v2": "bert",
    "longformer": "roberta",
    "xlnet": "xlnet",
    "bart": "roberta",
    "t5": "t5",
    "gpt2": "gpt2",
    "mpt": "gpt2",
    "gemma2": "llama",
    "qwen3_next": "qwen",
    "gpt_oss": "qwen",
    "deepseek_v3": "llama",
}


@pytest.mark.parametrize("family", MATCHING)
def test_both_methods_give_the_stock_models_values(family):
    found = [(case["outcome"], case["cause"]) for case in cases(family, [MATCHING[family]])]
    assert found == [("matches", "")] * len(METHODS) * len(INPUTS)


@pytest.mark.parametrize(("family", "layout"), [("doge", "gpt2"), ("funnel", "xlnet")])
def test_padding_that_matters_at_some_lengths_only_is_avoided(family, layout):
    check(*usable_model(family, layout), INPUTS["batch"], "occlusion")


def test_a_model_that_cannot_read_an_empty_text_is_explained():
    check(*usable_model("funnel", "roberta"), INPUTS["text"], "deeplift_full")


@pytest.mark.parametrize("family", ["mixtral", "llama4_text"])
def test_a_mixture_of_experts_is_traced_by_every_method(family):
    row = generator_families.judged(family)
    assert {row[method] for method in generator_families.METHODS} == {"matches"}, row["causes"]


@pytest.mark.parametrize(
    ("family", "cause"), [("bloom", "custom Function"), ("canine", "needs gradients")]
)
def test_a_model_that_deeplift_cannot_follow_is_left_to_occlusion(family, cause):
    row = judged(family)
    assert (row["occlusion"], row["deeplift_full"]) == ("matches", "refused")
    assert cause in row["causes"]


@pytest.mark.parametrize("method", METHODS)
def test_the_sweep_notices_a_value_that_is_one_percent_off(method, monkeypatch):
    def slightly_off(*arguments, explain=textfocus.explain, **settings):
        [explanation] = explain(*arguments, **settings)
        [words] = explanation._facts.levels
        words = [word._replace(values=[1.01 * value for value in word.values]) for word in words]
        return [replace(explanation, _facts=replace(explanation._facts, levels=[words]))]

    monkeypatch.setattr(textfocus, "explain", slightly_off)
    with pytest.raises(AssertionError, match=r"(values|sum) off by"):
        check(*usable_model("bert", "bert"), INPUTS["pair"], method)
