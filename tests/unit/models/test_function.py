"""Functions and scikit-learn pipelines as models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import textfocus
from textfocus import GrammarSHAP, TextFocusError
from textfocus.core.errors import ModelCodeError
from textfocus.models.wrappers import as_model
from textfocus.text.words import whole_words
from tiny_models import SAMPLE, values

TEXTS, LABELS = map(list, zip(*SAMPLE, strict=True))
TEXT = "the warm film was dull but the soup was good"
SLOW_TO_COMPILE = pytest.param("partition_shap", marks=pytest.mark.slow)


class Recorder:
    def __init__(self):
        self.batches = []

    def __call__(self, texts):
        self.batches.append(texts)
        return [1e-4 * str(text).count("good") for text in texts]

    @property
    def texts(self):
        return [text for batch in self.batches for text in batch]


@pytest.mark.parametrize("method", ["kernel_shap", "grammar_shap", "occlusion", SLOW_TO_COMPILE])
def test_a_linear_models_coefficients_are_recovered(method, pairs):
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, LABELS)
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    settings = {"parser": pairs, "budget": 120} if method == "grammar_shap" else {}
    explanation = textfocus.explain(model, TEXT, method, target="positive", **settings)
    assert values(explanation) == pytest.approx([weights[w] for w in TEXT.split()], abs=2e-3)
    assert explanation.baseline_output == pytest.approx(model[1].intercept_[0])


@pytest.mark.parametrize("estimator", [LogisticRegression(), MultinomialNB()])
@pytest.mark.parametrize("labels", [LABELS, np.arange(len(LABELS)) % 3 + 1])
def test_a_tf_idf_pipeline_gives_its_own_prediction_and_probability(estimator, labels):
    model = make_pipeline(TfidfVectorizer(), estimator).fit(TEXTS, labels)
    explanation = textfocus.explain(model, TEXT)
    assert (explanation.method, explanation.predicted) == ("lime", str(model.predict([TEXT])[0]))
    assert explanation.probability == pytest.approx(model.predict_proba([TEXT]).max())
    assert np.count_nonzero(values(explanation)) > 5
    by_probability = textfocus.explain(model, TEXT, output="probability", target=model.classes_[0])
    assert by_probability.output == pytest.approx(model.predict_proba([TEXT])[0, 0])


def test_a_regressor_has_no_probability():
    model = make_pipeline(CountVectorizer(), Ridge()).fit(TEXTS, list(map(len, TEXTS)))
    explanation = textfocus.explain(model, TEXT)
    assert (explanation.output, explanation.probability) == (model.predict([TEXT])[0], None)


def test_lime_finds_an_effect_of_any_scale():
    assert values(textfocus.explain(Recorder(), "a good film")) == pytest.approx(
        [0, 1e-4, 0], abs=3e-6
    )


@pytest.mark.parametrize(
    "method", ["lime", "kernel_shap", "grammar_shap", "occlusion", SLOW_TO_COMPILE]
)
def test_a_function_gets_batches_within_its_budget_and_no_text_twice(method, pairs):
    function, settings = Recorder(), {"parser": pairs} if method == "grammar_shap" else {}
    first, again = textfocus.explain(
        function, [TEXT] * 2, method, budget=50, batch_size=8, **settings
    )
    assert len(set(function.texts)) == len(function.texts) == first.model_calls + again.model_calls
    assert first.model_calls <= 50
    assert max(map(len, function.batches)) == 8
    assert values(first) == values(again)


def test_too_small_a_budget_is_refused_before_it_is_spent():
    function = Recorder()
    with pytest.raises(TextFocusError, match="needs 4 more calls than the budget of 8"):
        textfocus.explain(function, TEXT, "occlusion", budget=8)
    assert function.texts == []


def test_words_are_deleted_unless_there_is_a_mask(pairs):
    deleting, masking, of_pairs, grammar = (Recorder() for _ in range(4))
    textfocus.explain(deleting, "Good,bad\nfilm.", "occlusion")
    assert deleting.texts[2:] == [
        ",bad\nfilm.",
        "Good bad\nfilm.",
        "Good,\nfilm.",
        "Good,bad\n.",
        "Good,bad\nfilm",
    ]
    textfocus.explain(masking, "a b", "occlusion", mask="_")
    assert masking.texts == ["a b", "_ _", "_ b", "a _"]
    textfocus.explain(of_pairs, ("a", "好看"), "occlusion")
    assert of_pairs.texts[2:] == [("", "好看"), ("a", "看"), ("a", "好")]
    GrammarSHAP(grammar, pairs).explain("a b")
    assert sorted(grammar.texts) == ["", "a", "a b", "b"]


@given(st.text("ab ,.'\n好😀", min_size=1).filter(str.strip))
def test_deleting_a_word_leaves_the_others(text):
    function = Recorder()
    textfocus.explain(function, text, "occlusion")
    words = [text[word.start : word.end] for word in whole_words(text)]
    expected = {"".join(words[:i] + words[i + 1 :]) for i in range(len(words))}
    assert function.texts[0] == text
    assert {"".join(seen.split()) for seen in function.texts} == {"", "".join(words), *expected}


def test_classes_that_are_numbers_are_chosen_by_their_number(pairs):
    def score(texts):
        return np.outer(list(map(len, texts)), [1, 2, 3, 4])

    for explanation in (
        textfocus.explain(score, "a b", classes=np.array([1, 2, 3, 4]), target=3),
        GrammarSHAP(score, pairs, classes=[1, 2, 3, 4]).explain("a b", 3),
    ):
        assert (explanation.target, explanation.output, explanation.for_class(4).output) == (
            "3",
            9,
            12,
        )


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (Recorder(), {"method": "deeplift_full"}, "needs gradients.*lime, occlusion, kernel_shap"),
        (Recorder(), {"randomise_model": True}, "need a transformers model"),
        (Recorder(), {"budget": "many"}, "at least 6 model calls"),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), {}, "not fitted"),
        (LogisticRegression().fit([[0], [1]], [0, 1]), {}, "must be a vectorizer"),
    ],
)
def test_mistakes_are_named(model, settings, cause):
    with pytest.raises(TextFocusError, match=cause):
        textfocus.explain(model, TEXT, **settings)


SECRET = "https://api.example/v1?key=sk-FAKE"


def breaking(fault, after):
    """A function that answers so many calls, and then raises `fault` or returns it."""
    function = Recorder()

    def score(texts):
        if len(function.batches) < after:
            return function(texts)
        if isinstance(fault, Exception):
            raise fault
        return fault

    return score


@pytest.mark.parametrize(
    "fault", [ConnectionError(SECRET), ValueError(SECRET), {"error": SECRET}, [SECRET], []]
)
def test_a_function_that_breaks_down_is_a_failure_that_quotes_nothing(fault):
    with pytest.raises(ModelCodeError) as caught:
        textfocus.explain(breaking(fault, after=1), [TEXT, "good"], "occlusion")
    assert "sk-FAKE" not in str(caught.value)
    assert caught.value.__cause__ is (fault if isinstance(fault, Exception) else None)


def test_a_function_that_never_gives_scores_is_a_mistake_that_quotes_nothing():
    with pytest.raises(TextFocusError, match=r"It returned a list of str\.$"):
        textfocus.explain(breaking([SECRET], after=0), TEXT)


def test_a_pipelines_step_that_raises_is_a_failure():
    model = make_pipeline(FunctionTransformer(), CountVectorizer(), LogisticRegression())
    model.fit(TEXTS, LABELS)[0].func = breaking(ValueError(SECRET), after=0)
    with pytest.raises(ModelCodeError, match=r"raised ValueError"):
        textfocus.explain(model, TEXT)


def test_a_function_that_refuses_an_empty_text_is_told_what_was_sent():
    def score(texts):
        return [text.count("good") / len(text) for text in texts]

    with pytest.raises(ModelCodeError, match=r"ZeroDivisionError.* an empty one.*`mask`"):
        textfocus.explain(score, "so good", "occlusion")
    assert textfocus.explain(score, "so good", "occlusion", mask="_").baseline_output == 0


def test_calls_that_were_answered_before_a_failure_are_not_made_again():
    function, outage = Recorder(), [ConnectionError()]

    def score(texts):
        if len(function.batches) == 1 and outage:
            raise outage.pop()
        return function(texts)

    model = as_model(score, batch_size=2)
    subject = model.bind(model.read(("a good film now",), whole_words))
    with pytest.raises(ModelCodeError):
        subject.evaluate(np.eye(4))
    assert subject.evaluate(np.eye(4)).tolist() == [[0], [1e-4], [0], [0]]
    assert function.texts == ["a", "good", "film", "now"]
