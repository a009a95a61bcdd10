import numpy as np
import polars as pl
import pytest

import textfocus
from textfocus import TextFocusError
from textfocus.data import BUNDLED_SAMPLE
from textfocus.methods.own import load_own, source_of
from textfocus.ranking.exchange import for_export, read_attributions
from tiny_models import SAMPLE

ROWS = pl.DataFrame(SAMPLE, schema=["text", "label"], orient="row")


@pytest.fixture(scope="module")
def mosaics(tiny_classifier):
    return textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 3)


def ones(classifier, examples, settings):
    return [np.ones((2, len(e.token_ids))) * settings.options.get("sign", 1) for e in examples]


def test_a_frame_gives_the_same_mosaics_as_its_file(tiny_classifier, mosaics):
    numbered = ROWS.reverse().with_columns(label=(pl.col("label") == "positive").cast(float))
    assert textfocus.build_mosaics(tiny_classifier, numbered, 3).equals(mosaics)


def test_swapped_labels_stop_the_run_unless_allowed(tiny_classifier):
    swapped = {"negative": "positive", "positive": "negative"}
    with pytest.raises(TextFocusError, match=r"chance is 50%.*swapped.*negative=positive"):
        textfocus.build_mosaics(tiny_classifier, ROWS, labels=swapped)
    shuffled = ROWS.with_columns(pl.col("label").shuffle(seed=0))
    with pytest.raises(TextFocusError, match="--min-accuracy 0"):
        textfocus.build_mosaics(tiny_classifier, shuffled)
    assert textfocus.build_mosaics(tiny_classifier, shuffled, min_accuracy=0).height == 20


def test_only_the_rows_that_are_needed_are_classified(tiny_model):
    classifier, seen = textfocus.Classifier.load(tiny_model), []
    outputs = classifier.outputs
    classifier.outputs = lambda sequences, *rest: (
        seen.extend(sequences) or outputs(sequences, *rest)
    )
    many = ROWS.join(pl.DataFrame({"dots": range(100)}), how="cross")
    many = many.with_columns(pl.col("text") + pl.lit(" ").repeat_by("dots").list.join("") + ".")
    textfocus.build_mosaics(classifier, many, 10)
    assert len(seen) == 1000


def test_ones_own_method_is_ranked_beside_ours(tiny_classifier, mosaics):
    results = [
        textfocus.attribute(tiny_classifier, mosaics, m) for m in (ones, "integrated_gradients")
    ]
    board = textfocus.rank(textfocus.score(result, mosaics) for result in results)
    assert board["method"].to_list() == ["integrated_gradients", "ones"]
    assert board["textfocus"][1] == pytest.approx(0.5)
    negative = textfocus.attribute(tiny_classifier, mosaics, ones, options={"sign": -1})
    assert negative["values"].list.max().max() == -1
    with pytest.raises(TextFocusError, match="share a method's name"):
        textfocus.rank([textfocus.score(result, mosaics) for result in (negative, results[0])])


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda c, examples, s: None, "0 results for 3 examples"),
        (lambda c, examples, s: [np.ones(len(e.token_ids)) for e in examples], "It gave shape"),
        (lambda c, examples, s: [np.nan * v for v in ones(c, examples, s)], "NaN"),
        (lambda c, examples, s: [{"a": 1} for _ in examples], "NumPy array"),
        ("lme", "Did you mean 'lime'"),
    ],
)
def test_a_faulty_method_is_refused(tiny_classifier, mosaics, method, cause):
    with pytest.raises(TextFocusError, match=cause):
        textfocus.attribute(tiny_classifier, mosaics, method)


def test_own_methods_are_found_by_module_or_by_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # so that the path is restored
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/saliency.py").write_text("def explain(): return 7")
    for reference in ("lab.saliency:explain", "lab/saliency.py:explain"):
        assert source_of(reference).resolve() == tmp_path / "lab/saliency.py"
        assert load_own(reference)() == 7
    with pytest.raises(TextFocusError, match="Did you mean 'explain'"):
        load_own("lab.saliency:explian")
    with pytest.raises(TextFocusError, match="cannot import"):
        load_own("lab.absent:explain")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows.drop("values"), "no column 'values'"),
        (lambda rows: rows[1:], "mosaic 0, target 0: there is no such row"),
        (lambda rows: pl.concat([rows, rows[-1]]), "mosaic 2.*several"),
        (lambda rows: rows.with_columns(pl.col("token_ids").list.reverse()), "not this run's"),
        (lambda rows: rows.with_columns(pl.col("values").list.slice(1)), "special ones included"),
        (lambda rows: rows.with_columns(pl.col("values") * float("nan")), "not finite"),
        (lambda rows: rows.with_columns(values=pl.lit("high")), "'values' holds String"),
    ],
)
def test_attributions_that_are_handed_back_are_validated(mosaics, tmp_path, spoil, cause):
    rows = for_export(mosaics).with_columns(values=pl.col("starts").cast(pl.List(pl.Float64)))
    rows.reverse().write_parquet(tmp_path / "mine.parquet")
    assert read_attributions(tmp_path / "mine.parquet", mosaics)["values"].equals(rows["values"])
    spoil(rows).write_parquet(tmp_path / "mine.parquet")
    with pytest.raises(TextFocusError, match=cause):
        read_attributions(tmp_path / "mine.parquet", mosaics)


def test_a_text_is_explained_for_its_predicted_class(tiny_classifier):
    texts = ["a warm film", "dull soup"]
    found = textfocus.attribute(tiny_classifier, texts, "occlusion")
    for text, row in zip(texts, found.to_dicts(), strict=True):
        encoded = tiny_classifier.tokenizer(text)
        assert row["tokens"] == encoded.tokens()
        assert row["target"] == tiny_classifier.outputs([encoded["input_ids"]]).argmax()
        assert len(row["values"]) == len(row["tokens"])
    with pytest.raises(textfocus.TextFocusError, match="text 1 has 9,000 tokens"):
        textfocus.attribute(tiny_classifier, ["a", "a " * 9000], "occlusion")


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("method", ["integrated_gradients", "deeplift_full", "occlusion"])
def test_reduced_precision_moves_values_a_little_and_only_when_asked(
    tiny_classifier, method, precision
):
    before, reduced, after = (
        textfocus.attribute(tiny_classifier, ["A warm, funny film."], method, **settings)["values"][
            0
        ]
        for settings in ({}, {"precision": precision}, {})
    )
    assert 0 < (reduced - before).abs().sum() < 0.1 * before.abs().sum()
    assert after.equals(before)
