"""`build_mosaics`, `score` and `rank`, as a notebook calls them."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import textfocus
from textfocus import TextFocusError
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.standings import Standings
from tiny_models import SAMPLE

ROWS = pl.DataFrame(SAMPLE, schema=["text", "label"], orient="row")


def noise(classifier, examples, settings):
    return [np.random.default_rng(e.seed).normal(size=(2, len(e.token_ids))) for e in examples]


@pytest.fixture(scope="module")
def mosaics(tiny_classifier):
    return textfocus.build_mosaics(tiny_classifier, ROWS, 12)


@pytest.fixture(scope="module")
def results(tiny_classifier, mosaics):
    return [textfocus.attribute(tiny_classifier, mosaics, m) for m in (noise, "deeplift_full")]


@pytest.fixture(scope="module")
def scores(results, mosaics):
    return [textfocus.score(result, mosaics) for result in results]


def test_rank_gives_the_workflows_leaderboard(scores):
    untested = {"word_test": 0.0, "painted_share": 0.0}
    by_name = {table["method"][0]: table.with_columns(**untested) for table in scores}
    shared = {"task": "t", "model": "m", "design": "main", "mosaics": 12, "file": ""}
    arms = [Arm(method=name, variant=name, **shared) for name in by_name]
    board = textfocus.rank(scores)
    assert board.select("method", "tier").rows() == [("deeplift_full", 1), ("noise", 2)]
    workflows = Standings.compare(arms, by_name, {"classes": ["a", "b"]}).board
    assert_frame_equal(board, workflows.select(board.columns))


def test_methods_on_other_mosaics_are_not_compared(tiny_classifier, scores):
    others = textfocus.build_mosaics(tiny_classifier, ROWS, 12, size=2)
    result = textfocus.score(textfocus.attribute(tiny_classifier, others, noise), others)
    assert textfocus.rank([result, scores[1]])["tier"].to_list() == [None, None]


def test_pandas_frames_give_the_same_results(tiny_classifier, mosaics, results, scores):
    rows = ROWS.to_pandas().astype({"label": "category"}).assign(mixed=[1, "a"] * (len(ROWS) // 2))
    assert textfocus.build_mosaics(tiny_classifier, rows, 12).equals(mosaics)
    again = [textfocus.score(result.to_pandas(), mosaics.to_pandas()) for result in results]
    assert again[1]["textfocus"].equals(scores[1]["textfocus"])
    assert_frame_equal(textfocus.rank(table.to_pandas() for table in again), textfocus.rank(scores))


def test_a_wrong_object_is_refused(tiny_classifier, mosaics, results):
    for call, cause in [
        (lambda: textfocus.build_mosaics(tiny_classifier.model, ROWS), "needs its tokenizer"),
        (lambda: textfocus.build_mosaics(tiny_classifier, SAMPLE), "frame, not list"),
        (
            lambda: textfocus.build_mosaics(tiny_classifier, ROWS.drop("text")),
            "no column could hold the texts",
        ),
        (lambda: textfocus.build_mosaics(tiny_classifier, ROWS, labels=["a"]), "labels"),
        (lambda: textfocus.score(mosaics, results[0]), "no column 'target'"),
        (lambda: textfocus.score(results, mosaics), "frame, not list"),
        (lambda: textfocus.rank(results), "no column 'textfocus'"),
        (lambda: textfocus.rank(None), "not NoneType"),
        (lambda: textfocus.rank([]), "no scores"),
    ]:
        with pytest.raises(TextFocusError, match=cause):
            call()


@pytest.mark.parametrize(
    ("rows", "remedy"),
    [
        (ROWS.filter(label="positive"), r"Add rows of a second class\.$"),
        (ROWS.unique("label", keep="first"), r"Add rows, or lower --mosaic-size .*`size`\)\.$"),
    ],
)
def test_too_few_rows_get_a_remedy_that_exists(tiny_classifier, rows, remedy):
    with pytest.raises(TextFocusError, match=remedy):
        textfocus.build_mosaics(tiny_classifier, rows, min_accuracy=0)


def test_a_hub_files_classes_are_matched_by_name(tiny_classifier, mosaics, tmp_path):
    names = ["positive", "negative"]
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": {"names": names}}}})}
    numbered = ROWS.with_columns(pl.col("label").replace_strict(names, [0, 1]))
    numbered.write_parquet(tmp_path / "hub.parquet", metadata=metadata)
    assert textfocus.build_mosaics(tiny_classifier, tmp_path / "hub.parquet", 12).equals(mosaics)
