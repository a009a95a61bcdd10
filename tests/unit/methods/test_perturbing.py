import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import FeatureAblation

from textfocus.core.errors import TextFocusError
from tiny_models import attribute, example_of

TEXTS = ("warm zqx film", "dull soup")
TREES = "(S (A warm) (NP (A zqx) (N film)))\n(S (A dull) (N soup))"


def logits(classifier, example, absent, token="mask"):
    ids = np.where(absent, classifier.tokens.special_id(token), example.token_ids)
    return (
        classifier.model(torch.tensor(ids, device=classifier.device)[None]).logits[0].cpu().numpy()
    )


def tokens_of(example, phrase):
    start = example.text.index(phrase)
    starts, ends = example.offsets.T
    return example.is_text & (starts >= start) & (ends <= start + len(phrase))


def by_every_order(classifier, example, phrases):
    """Shapley values from their definition, shared evenly among each phrase's tokens."""
    groups = [tokens_of(example, phrase) for phrase in phrases]
    orders = list(itertools.permutations(groups))
    values = np.zeros((2, len(example.token_ids)))
    for order in orders:
        absent = example.is_text
        for group in order:
            before, absent = logits(classifier, example, absent), absent & ~group
            gain = logits(classifier, example, absent) - before
            values[:, group] += gain[:, None] / group.sum() / len(orders)
    return values


@pytest.fixture(scope="module")
def example(tiny_classifier):
    example = example_of(tiny_classifier, *TEXTS)
    assert tokens_of(example, "zqx").sum() > 1
    return example


@pytest.fixture
def trees(tmp_path):
    (tmp_path / "trees.txt").write_text(TREES)
    return str(tmp_path / "trees.txt")


def test_occlusion_matches_captum(tiny_classifier, example):
    ids = torch.tensor(example.token_ids, device=tiny_classifier.device)[None]
    ablation = FeatureAblation(lambda x: tiny_classifier.model(x).logits)
    unknown = tiny_classifier.tokenizer.unk_token_id
    expected = ablation.attribute(ids, unknown, target=1)[0].cpu().numpy() * example.is_text
    found = attribute("occlusion", tiny_classifier, replace(example, targets=(1,)), baseline="unk")
    assert found.values[0] == pytest.approx(expected, abs=1e-5)
    assert found.model_calls == example.is_text.sum() + 1


def test_kernel_shap_gives_each_words_shapley_value(tiny_classifier, example):
    expected = by_every_order(tiny_classifier, example, example.text.split())
    assert attribute("kernel_shap", tiny_classifier, example).values == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("level", "phrases"), [(1, ["warm", "zqx film", "dull soup"]), (99, TEXTS)]
)
def test_grammar_shap_gives_each_phrases_shapley_value(
    tiny_classifier, example, trees, level, phrases
):
    found = attribute("grammar_shap", tiny_classifier, example, parser=trees, level=level)
    expected = by_every_order(tiny_classifier, example, phrases)
    assert found.values == pytest.approx(expected, abs=1e-4)
    assert found.model_calls == 2 ** len(phrases)


def test_partition_shap_splits_between_the_texts_first(tiny_classifier, example):
    found = attribute("partition_shap", tiny_classifier, example).values
    expected = by_every_order(tiny_classifier, example, TEXTS)
    for text in TEXTS:
        tokens = tokens_of(example, text)
        assert found[:, tokens].sum(1) == pytest.approx(expected[:, tokens].sum(1), abs=1e-4)
    assert found[0, tokens_of(example, "dull")][0] != found[0, tokens_of(example, "soup")][0]


@pytest.mark.parametrize("name", ["kernel_shap", "partition_shap"])
def test_values_sum_to_the_change_from_the_baseline(name, tiny_classifier):
    example = example_of(tiny_classifier, "a\n\n[SEP] (b).", "c", "😀 d", "e, f")
    found = attribute(name, tiny_classifier, example, baseline="pad")
    whole = logits(tiny_classifier, example, False)
    change = whole - logits(tiny_classifier, example, example.is_text, "pad")
    assert found.values.sum(1) == pytest.approx(change, abs=1e-4)


def test_too_small_a_budget_is_refused(tiny_classifier, example, trees):
    with pytest.raises(TextFocusError, match="too small for 5 groups"):
        attribute("grammar_shap", tiny_classifier, example, parser=trees, level=0, budget=6)
