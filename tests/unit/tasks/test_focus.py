import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from textfocus import TextFocusError, text_focus
from textfocus.ranking import scores as scoring

VALUES = st.one_of(st.just(0.0), st.floats(1e-6, 1e6), st.floats(-1e6, -1e-6))


@st.composite
def mosaics(draw):
    sentences = draw(st.lists(st.lists(VALUES, min_size=1, max_size=6), min_size=2, max_size=6))
    assume(any(map(any, sentences)))
    is_target = [draw(st.booleans()) for _ in sentences]
    segments = [index for index, values in enumerate(sentences) for _ in values]
    return np.concatenate(sentences), np.array(segments), np.array(is_target)


def from_the_equations(values, segments, is_target):
    tp = fp = tn = fn = 0
    for index, wanted in enumerate(is_target):
        own = [value for value, segment in zip(values, segments, strict=True) if segment == index]
        positive = sum(max(0, value) for value in own) / len(own)
        negative = abs(sum(min(0, value) for value in own)) / len(own)
        if wanted:
            tp, fn = tp + positive, fn + negative
        else:
            fp, tn = fp + positive, tn + negative
    return (tp + tn) / (tp + tn + fp + fn)


@pytest.mark.parametrize(
    ("values", "segments", "expected"),
    [
        ([0.6, -0.1, 0.1, -0.4, 0.2], [0, 0, 0, 1, 1], 13 / 17),
        ([9, 0.6, -0.1, 0.1, -9, -0.4, 0.2, 9], [-1, 0, 0, 0, -1, 1, 1, -1], 13 / 17),
        ([1, 1, 1, 1, 1], [0, 0, 0, 0, 1], 0.5),
        ([2, -3], [0, 1], 1),
        ([-2, 3], [0, 1], 0),
        ([1e308, 1e308, 1e308], [0, 0, 1], 0.5),
    ],
)
def test_worked_examples(values, segments, expected):
    assert text_focus(values, segments, [True, False]) == pytest.approx(expected)


def test_all_zero_is_undefined():
    assert text_focus([5, 0, 0], [-1, 0, 1], [True, False]) is None


@given(mosaics())
def test_matches_the_equations_and_stays_in_range(mosaic):
    assert 0 <= text_focus(*mosaic) <= 1
    assert text_focus(*mosaic) == pytest.approx(from_the_equations(*mosaic))


@given(mosaics(), st.floats(1e-9, 1e9))
def test_scale_changes_nothing_and_a_flip_gives_the_complement(mosaic, scale):
    values, segments, is_target = mosaic
    score = text_focus(*mosaic)
    assert text_focus(values * scale, segments, is_target) == pytest.approx(score)
    assert text_focus(-values, segments, is_target) == pytest.approx(1 - score, abs=1e-9)
    assert text_focus(values, segments, ~is_target) == pytest.approx(1 - score, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [0, 1, 1], [True, False]), "one entry for each token"),
        (([1, 2, 3], [0, 1, 1], [True, False, False]), "each of the 2 sentences"),
        (([1, 2], [0, 1], [2, 0]), "True or False"),
        (([1, np.nan], [0, 1], [True, False]), "NaN"),
        (([1, 2], [0, -2], [True]), "sentence numbers"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(TextFocusError, match=cause):
        text_focus(*arguments)


def scored(*mosaics):
    """Each with a special token in front. The mosaics are stored in the other order."""
    rows = [
        {
            "mosaic": index,
            "target": 1,
            "values": [7.0, *map(float, values)],
            "segments": [-1, *map(int, segments)],
            "classes": list(map(int, is_target)),
            "rows": [index, -1],
        }
        for index, (values, segments, is_target) in enumerate(mosaics)
    ]
    table = pl.DataFrame(rows)
    return scoring.score_attributions(table.select("mosaic", "target", "values"), table.reverse())


@given(st.lists(mosaics(), min_size=1, max_size=7))
def test_scoring_many_at_once_matches_scoring_each(several):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "_ROWS_AT_ONCE", 3)
        found = scored(*several)
    for row, (values, *rest) in zip(found.to_dicts(), several, strict=True):
        least = sorted(abs(values))[-max(1, round(len(values) / 5))]
        sparse = np.where(abs(values) >= least, values, 0)
        assert row["textfocus"] == pytest.approx(text_focus(values, *rest))
        assert row["sparse_textfocus"] == pytest.approx(text_focus(sparse, *rest))
        assert row["rows"] == [row["mosaic"], -1]


def test_equal_sparsity_keeps_the_largest_fifth_of_the_texts_tokens():
    values, segments = [1, 2, -9, 3, 4, 8, 5, 6, 7, 0], [0] * 5 + [1] * 5
    found = scored((values, segments, [0, 0]), ([0, 0], [0, 1], [1, 0]))
    assert found["sparse_textfocus"].to_list() == [pytest.approx(9 / 17), None]


@pytest.mark.parametrize(("values", "cause"), [([1], "one entry for each"), ([1, np.inf], "NaN")])
def test_bad_attributions_in_a_table_are_refused(values, cause):
    with pytest.raises(TextFocusError, match=cause):
        scored(([1, 2], [0, 1], [1, 0]), (values, [0, 1], [1, 0]))
