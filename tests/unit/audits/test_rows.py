"""Every row's prediction and explanation, for each kind of model."""

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import textfocus
from textfocus import TextFocusError
from tiny_models import SAMPLE, random_model, stock_logits

TEXTS = [text for text, _ in SAMPLE[:24]]


def stock(model, inputs):
    return torch.stack([stock_logits(*model, *texts) for texts in inputs])


def test_every_row_is_listed_in_order_and_formulas_stay_text(reviewed):
    table = reviewed.predictions
    assert table["line"].to_list() == list(range(1, 305))
    assert table["text"][4:].to_list() == [row["text"] for row in reviewed.rows[4:]]
    assert table.select("text", "label", "predicted", "top_words", "error")[1:4].rows() == [
        ("", "pos", None, None, "no text"),
        ("'=1+1 bad @x", None, "neg", "bad", None),
        ("'-2 awful", "neg", "neg", "awful", None),
    ]
    assert {"'=", "'@"} <= set(reviewed.words["word"])
    assert reviewed.explanations["text"][2] == "=1+1 bad @x"


def test_a_mistake_is_explained_as_predicted_rather_than_true(audit, tiny_classifier):
    rows = [{"text": t, "label": ("negative", "positive")[n < 12]} for n, t in enumerate(TEXTS)]
    result = audit(tiny_classifier, rows, None)
    assert result.plan["method"] == {"method": "deeplift_full"}
    assert 0 < result.explanations["rather_than"].count() < len(rows)
    for record in result.explanations.iter_rows(named=True):
        alone = textfocus.explain(tiny_classifier, record["text"])
        values = np.array([word.value for word in alone.levels[0]])
        assert record["predicted"] == alone.predicted
        assert record["probability"] == pytest.approx(alone.probability, abs=1e-5)
        assert record["values"] == pytest.approx(values, abs=1e-3)
        if record["label"] == record["predicted"]:
            assert record["mistake_values"] is None
        else:
            true = [word.value for word in alone.for_class(record["label"]).levels[0]]
            assert record["mistake_values"] == pytest.approx(values - true, abs=1e-3)


def test_long_rows_take_windows_and_a_pair_that_cannot_stops_nothing(audit):
    model = random_model("bert", max_position_embeddings=64, num_labels=3)
    long = " ".join(TEXTS)
    pairs = [*zip(TEXTS[:12], TEXTS[12:], strict=True), (long, "the film"), (long, long)]
    rows = pl.DataFrame(pairs, schema=["text", "second"], orient="row")
    table = audit(model, rows, None, pair_column="second").predictions
    expected = stock(model, pairs[:12]).softmax(-1).max(-1).values
    assert table["probability"][:12].to_list() == pytest.approx(expected.tolist(), abs=1e-4)
    assert table["windows"][12] > 1 == table["windows"][:12].max()
    assert table["error"].count() == 1
    assert "both are long" in table["error"][13]


@pytest.mark.parametrize("output", ["logit", "probability"])
def test_a_multi_label_model_is_explained_for_each_given_or_missed_label(audit, output):
    names = {0: "joy", 1: "fear", 2: "rage"}
    model = random_model("bert", id2label=names, problem_type="multi_label_classification")
    model[0].classifier.bias.data -= stock(model, zip(TEXTS)).mean(0)
    method = {"method": "deeplift_full", "output": output}
    result = audit(model, {"text": TEXTS, "label": ["Joy|rage"] * len(TEXTS)}, method)
    for line, logits in enumerate(stock(model, zip(TEXTS)), 1):
        given = [names[index] for index in range(3) if logits[index] > 0]
        assert result.predictions["predicted"][line - 1] == (", ".join(given) or "(none)")
        expected = {(name, "not fear" if name == "fear" else None) for name in given}
        expected |= {(f"not {name}", name) for name in ("joy", "rage") if name not in given}
        records = result.explanations.filter(line=line)
        assert set(records.select("class", "rather_than").rows()) == expected
    assert set(result.words["class"]) == set(names.values())


@pytest.mark.parametrize("problem", [None, "regression"])
def test_a_score_is_high_or_low(audit, problem):
    model = random_model("bert", num_labels=1, problem_type=problem)
    model[0].classifier.bias.data -= stock(model, zip(TEXTS)).mean(0)
    scores = stock(model, zip(TEXTS))[:, 0].numpy()
    result = audit(model, {"text": TEXTS, "label": [1, 5] * 12}, None)
    is_high = scores > (np.median(scores) if problem else 0)
    table, records = result.predictions, result.explanations
    assert (table["predicted"] == "high").to_list() == is_high.tolist()
    assert (
        table["mistake"].is_null().to_list()
        == (is_high == (table["label"] == 5).to_numpy()).tolist()
    )
    assert table["output"].to_list() == pytest.approx(scores, abs=1e-4)
    expected = [None] * 24 if problem else torch.tensor(abs(scores)).sigmoid().tolist()
    assert table["probability"].to_list() == pytest.approx(expected, abs=1e-4)
    gains = (records["output"] - records["baseline_output"]) * np.where(is_high, 1, -1)
    assert records["values"].list.sum().to_list() == pytest.approx(gains.to_list(), abs=1e-2)


def test_a_scikit_learn_pipeline_takes_lime_and_gives_its_own_probabilities(audit, made_up):
    rows = pl.DataFrame(made_up.reviews(100))
    labels = (rows["label"] == "pos").cast(int) + 3
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(rows["text"], labels)
    result = audit(pipeline, rows.with_columns(label=labels), None)
    assert result.plan["method"] == {"method": "lime"}
    expected = pipeline.predict_proba(rows["text"])
    assert result.predictions["predicted"].to_list() == (expected.argmax(1) + 3).tolist()
    assert result.predictions["probability"].to_list() == pytest.approx(expected.max(1), abs=1e-5)
    assert (4, "good") in result.words.filter("confirmed").select("class", "word").rows()


def test_a_function_that_fails_on_a_text_stops_nothing(audit, made_up):
    def fragile(texts):
        return [made_up.logit(text) + 0 / ("boom" not in text) for text in texts]

    texts = ["boom good", *(row["text"] for row in made_up.reviews(100))]
    result = audit(fragile, {"text": texts})
    assert result.predictions["error"].count() == 1
    assert "ZeroDivisionError" in result.predictions["error"][0]
    assert "1 row could not be explained" in result.told
    assert result.words.filter(word="great", confirmed=True)["effect"].item() == pytest.approx(3)


def test_labels_that_seem_swapped_are_questioned(audit, made_up, reviewed):
    swapped = audit(made_up.model(), made_up.reviews(20), labels={"pos": "neg", "neg": "pos"})
    assert "disagrees with most labels" in swapped.told
    assert "disagrees with most labels" not in reviewed.told


def test_a_single_row_gets_a_page(audit, made_up):
    result = audit(made_up.model(), {"text": ["Good"]})
    assert "none occurs in enough texts" in result.told
    assert result.words.select("word", "confirmed").rows() == [("good", False)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "deeplift_full"}, "Use one of: lime"),
        ({"labels": {"pos": "happy"}}, "'happy' does not name one class"),
    ],
)
def test_what_cannot_work_is_refused_before_any_shard(audit, made_up, tmp_path, options, message):
    with pytest.raises(TextFocusError, match=message):
        audit(made_up.model(), made_up.reviews(10), **options)
    assert not (tmp_path / "audit/plan.json").exists()
