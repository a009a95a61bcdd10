"""One rule says what is high, for a ranking and an audit alike."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textfocus
from textfocus.tasks.classes import classes_of, cut_for_share


def classes(head, scores, labels=()):
    model = SimpleNamespace(head=head, classes=["score"])
    spelt = pl.Series(list(map(str, labels)), dtype=pl.String)
    return classes_of(model, np.array(scores, float)[:, None], spelt, {}, {})


@pytest.mark.parametrize(
    ("head", "scores", "cut"),
    [
        ("one-logit", [-9, -8, -7, 3], 0),
        ("regression", [0.01, 0.02, 0.03, 0.9], 0.5),
        ("regression", [10, 20, 30, 9000], 25),
    ],
)
def test_a_score_is_cut_at_the_models_own_boundary_or_else_at_its_median(head, scores, cut):
    assert classes(head, scores).cuts == [cut]


def test_an_outlier_among_the_labels_does_not_move_the_cut():
    found = classes("regression", range(100), [*range(99), 10**6])
    assert (found.label_cut, found.cuts) == (49.5, [49.5])


def test_scores_of_another_scale_are_high_as_often_as_the_labels():
    assert classes("regression", range(100, 200), [0] * 90 + [1] * 10).cuts == [189.5]


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=30, unique=True))
def test_a_cut_halves_distinct_values(values):
    above = sum(value > cut_for_share(np.array(values)) for value in values)
    assert abs(above - len(values) / 2) <= 0.5


def test_a_rankings_high_texts_are_those_that_an_audit_calls_high():
    """A tenth of the texts are toxic. Cut at the median, harmless ones would count as high."""
    texts = [f"text {number} {'vile' if number % 10 == 0 else 'fine'}" for number in range(200)]

    def toxicity(batch):
        return [0.8 * ("vile" in text) + int(text.split()[1]) / 2000 for text in batch]

    mosaics = textfocus.build_mosaics(toxicity, pl.DataFrame({"text": texts}), 20)
    audited = classes("regression", toxicity(texts))
    for text, pools in mosaics.select("text", "classes").iter_rows():
        for one, pool in zip(text.split("\n"), pools, strict=True):
            assert audited.given(np.array(toxicity([one]))) == [audited.sides[pool]]
            assert ("vile" in one) == (pool == 0)
