import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import textfocus
from textfocus.data import BUNDLED_SAMPLE
from textfocus.models.wrappers import as_model
from textfocus.ranking.scores import attribute_control
from textfocus.ranking.word_test import (
    draw_masks,
    painted_share,
    rank_correlation,
    remove_words,
    with_word_test,
)
from textfocus.tasks.registry import load_task

TASK = load_task("classification")


@pytest.fixture(scope="module")
def mosaics(tiny_classifier):
    return textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 4)


@pytest.fixture(scope="module")
def removals(tiny_classifier, mosaics):
    return remove_words(as_model(tiny_classifier), list(enumerate(TASK.examples(mosaics))), 8, 0)


def word_test(attributions, removals):
    keys = attributions.select("mosaic", "target")
    return with_word_test(keys, attributions.iter_slices(3), removals)


def test_a_mask_removes_half_of_each_text_and_no_special_token(mosaics):
    for example in TASK.examples(mosaics):
        kept = draw_masks(example, 20, seed=0)
        assert kept[:, ~example.is_text].all()
        assert len(np.unique(kept, axis=0)) == 20
        for segment in range(4):
            own = example.segments == segment
            assert set((~kept[:, own]).sum(1)) == {own.sum() // 2}


def test_the_score_is_spearmans_on_the_stock_model(tiny_classifier, mosaics, removals):
    attributions = textfocus.attribute(tiny_classifier, mosaics, "deeplift_full")
    rows = attributions.join(removals, on=["mosaic", "target"], maintain_order="left").to_dicts()
    for row, found in zip(rows, word_test(attributions, removals)["word_test"], strict=True):
        ids = np.array(mosaics["token_ids"][row["mosaic"]])
        masking, deleting = np.reshape(row["kept"], (2, 8, -1))
        masked = np.where(masking, ids, tiny_classifier.tokenizer.mask_token_id)
        correlations = []
        for masks, sequences in ((masking, masked), (deleting, [ids[kept] for kept in deleting])):
            logits = [tiny_classifier.model(torch.tensor(one)[None]).logits[0] for one in sequences]
            outputs = [one[row["target"]].item() for one in logits]
            correlations.append(spearmanr(masks @ row["values"], outputs).statistic)
        assert found == pytest.approx(np.mean(correlations), abs=0.03)


@pytest.mark.parametrize("scale", [1, 0.37e-20, 1e20 / 3])
def test_paint_is_perfect_on_textfocus_and_worthless_on_the_word_test(mosaics, removals, scale):
    paint = attribute_control(TASK, "paint", mosaics, pl.DataFrame(), seed=0)
    paint = paint.with_columns(pl.col("values") * scale)
    assert set(textfocus.score(paint, mosaics)["textfocus"]) == {1}
    found = word_test(paint, removals)
    assert set(found["word_test"]) == {0}
    assert found["painted_share"].to_list() == pytest.approx([1] * 8)


def test_only_the_painted_share_sees_a_value_added_to_a_whole_text():
    values, segments = np.array([9.0, 1, -1, 2, -2]), np.array([-1, 0, 0, 1, 1])
    assert painted_share(values, segments) == 0
    assert painted_share(values + np.array([0, 3, 3, -1, -1]), segments) == pytest.approx(20 / 30)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=12))
def test_the_rank_correlation_is_scipys_and_0_for_a_constant(pairs):
    first, second = np.array(pairs, dtype=float).T
    expected = spearmanr(first, second).statistic if np.ptp(first) and np.ptp(second) else 0
    assert rank_correlation(first, second) == pytest.approx(expected, abs=1e-12)
