import json

import numpy as np
import pytest
import shap

from textfocus import GrammarSHAP, TextFocusError
from textfocus.experiments.phrase_evaluation.plausibility import agreement
from textfocus.explanations.cautions import TOLERANCE_MISSED
from textfocus.explanations.records import dump_explanation, load_explanation
from textfocus.methods.game import Game
from textfocus.methods.shapley.estimator import estimate_levels
from textfocus.methods.shapley.exact import exact_values
from textfocus.models.wrappers import as_model
from textfocus.parsing import load_parser
from tiny_models import example_of
from train_benepar import train_toy

AWKWARD = [
    "Great. Dull! Was it good? No.",
    "Fine film.<br /><br />Bad ending.",
    "Good\n\n\nbad",
    "A (very) [odd] {film} -LRB- [MASK]",
    "Loved it 😀👩‍👩‍👧 \u200b!",
    "I cannot say it isn't unforgettably dull",
    "Superb",
]


def lexicon(texts):
    """`good` counts 1, and -1 with `not`. `very` adds 2, but only to `not good`."""
    sets = [set(text.split()) for text in texts]
    return [
        ("good" in s) - 2 * ({"not", "good"} <= s) + 2 * ({"very", "not", "good"} <= s)
        for s in sets
    ]


def values(explanation, level):
    return {phrase.text: round(phrase.value, 6) for phrase in explanation.levels[level]}


def logits(classifier, text):
    inputs = classifier.tokenizer(text, return_tensors="pt").to(classifier.device)
    return classifier.model(inputs["input_ids"]).logits[0].tolist()


def check_sums(explanation):
    for level in explanation.levels:
        change = explanation.output - explanation.baseline_output
        assert sum(phrase.value for phrase in level) == pytest.approx(change, abs=1e-6)


@pytest.fixture(scope="module", params=["spacy", "benepar"])
def parser(request, tmp_path_factory):
    if request.param == "spacy":
        pytest.importorskip("en_core_web_sm")
        return load_parser("spacy")
    return load_parser(train_toy(tmp_path_factory.mktemp("benepar") / "model"))


def test_a_function_gets_known_values_and_its_interaction_is_marked(pairs):
    explanation = GrammarSHAP(lexicon, pairs).explain("very not good film")
    assert values(explanation, 0) == pytest.approx(
        {"very": 2 / 3, "not": -1 / 3, "good": 2 / 3, "film": 0}, abs=1e-6
    )
    assert values(explanation, 1) == {"very not": 0, "good film": 1}
    assert [phrase.interacts for level in explanation.levels for phrase in level] == [
        *[False] * 4,
        *[True] * 2,
        False,
    ]
    assert (explanation.output, explanation.baseline_output, explanation.model_calls) == (1, 0, 16)


def test_groups_by_level_by_label_and_of_ones_own(pairs):
    explainer, text = GrammarSHAP(lexicon, pairs), "not a good film"
    assert values(explainer.explain(text, levels=[-2]), 0) == {"not a": -1, "good film": 0}
    assert values(explainer.explain(text, labels=["NP"]), 0) == {text: -1}
    own = GrammarSHAP(lexicon, "no parser is loaded").explain(text, groups=[[(0, 3), (6, 10)]])
    assert values(own, 0) == {"not … good": -1, "a": 0, "film": 0}
    assert own.model_calls == 8


def test_masking_and_classes_match_the_stock_model(tiny_classifier, pairs):
    explanation = GrammarSHAP(tiny_classifier, pairs).explain("warm zzz film", "NEGATIVE")
    assert explanation.target == "negative"
    for index in (0, 1):
        other = explanation.for_class(index)
        assert other.output == pytest.approx(
            logits(tiny_classifier, "warm zzz film")[index], abs=1e-5
        )
        masked = logits(tiny_classifier, "[MASK] " * 5)[index]
        assert other.baseline_output == pytest.approx(masked, abs=1e-5)
        check_sums(other)


def test_a_background_swaps_in_its_tokens_with_sep_and_pad(tiny_classifier, pairs):
    background = ["dull", "a cold and clumsy film"]
    explanation = GrammarSHAP(tiny_classifier, pairs, background=background).explain(
        "a warm film", 1
    )
    expected = [logits(tiny_classifier, text)[1] for text in ("dull [SEP] [PAD]", "a cold and")]
    assert explanation.baseline_output == pytest.approx(np.mean(expected), abs=1e-5)
    assert explanation.model_calls == 2 * 2**3


def test_awkward_texts(tiny_classifier, parser):
    explainer = GrammarSHAP(tiny_classifier, parser, budget="quick")
    for text in AWKWARD:
        explanation = explainer.explain(text)
        check_sums(explanation)
        assert load_explanation(dump_explanation(explanation)).to_dict() == explanation.to_dict()
    assert len(explainer.explain(AWKWARD[0]).levels[-1]) == 4


def test_a_sentence_of_600_words(tiny_classifier, parser):
    text = " ".join(["the story was very dull and"] * 100)
    counted = GrammarSHAP(lambda texts: [t.count("dull") for t in texts], parser, budget="quick")
    explanation = counted.explain(text)
    check_sums(explanation)
    assert [round(word.value) for word in explanation.levels[0]] == [0, 0, 0, 0, 1, 0] * 100

    explainer = GrammarSHAP(tiny_classifier, parser, budget="quick")
    with pytest.raises(TextFocusError, match=r"600 tokens, and the model takes 510.*--truncate"):
        explainer.explain(text)
    cut = explainer.explain(text, truncate=True, levels=[-1])
    assert cut.text.split() == text.split()[:510]
    assert cut.cut_characters == len(text) - len(cut.text)


def test_a_tolerance_stops_an_easy_text_early_and_says_when_it_is_missed(pairs):
    def parity(texts):
        return [sum(map(ord, text)) % 7 for text in texts]

    text = "not a good film " + " ".join(f"word{number}" for number in range(12))
    easy = GrammarSHAP(lexicon, pairs, tolerance=0.1).explain(text)
    assert easy.model_calls < 400
    assert values(easy, 0)["not"] == pytest.approx(-1, abs=0.1)
    assert TOLERANCE_MISSED not in easy.notes

    with pytest.warns(UserWarning, match="before the tolerance was met"):
        hard = GrammarSHAP(parity, pairs, tolerance=0.1, budget=300).explain(text)
    assert hard.model_calls == 300
    assert TOLERANCE_MISSED in hard.notes


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tolerance": 5}, "less than 1"),
        ({"tolerance": 0.1, "estimator": "regression"}, "surrogate"),
    ],
)
def test_a_tolerance_that_cannot_serve_is_refused(pairs, given, cause):
    with pytest.raises(TextFocusError, match=cause):
        GrammarSHAP(lexicon, pairs, **given)


def test_standard_errors_cover_the_real_models_values(real_classifier):
    text = "not great but never dull and often quite funny"
    game = Game(as_model(real_classifier).bind(example_of(real_classifier, text)))
    game.subject.known, words = {}, np.arange(game.size)
    truth = exact_values(game, words).values
    estimates = [estimate_levels(game, [words], 150, seed=seed)[0] for seed in range(40)]
    covered = [abs(found.values - truth) < 1.96 * found.stderr for found in estimates]
    assert 0.85 < np.mean(covered) < 0.995


def test_results_convert(pairs):
    explanation = GrammarSHAP(lexicon, pairs).explain("very not good film")
    converted = explanation.to_shap(level=1)
    assert isinstance(converted, shap.Explanation)
    assert converted.base_values + converted.values.sum() == pytest.approx(explanation.output)
    assert "very not" in shap.plots.text(converted, display=False)
    assert explanation.to_frame()["level"].to_list() == [0, 0, 0, 0, 1, 1, 2]
    last = json.loads(json.dumps(explanation.to_dict()))["levels"][-1][0]
    assert (last["start"], last["end"], last["value"], last["stderr"]) == (0, 18, 1, 0)


def test_agreement_with_sentiment_labels(pairs):
    def score(texts):
        leaning = np.array([3 * ("fine" in t) - ("dull" in t) + 0.5 * ("slow" in t) for t in texts])
        return np.column_stack([-leaning, leaning])

    explanation = GrammarSHAP(score, pairs).explain("fine dull slow")
    found = agreement(explanation, {(0, 4): 4, (5, 9): 0, (10, 14): 1}, positive_class=1)
    assert found == pytest.approx(
        {
            "sentiment_correlation": 1,
            "sign_agreement": 2 / 3,
            "opposing_phrases_found": 1 / 2,
            "opposing_share": 1 / 4.5,
        }
    )


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"budget": 20}, {}, "20 model calls is too small for 8 groups. Use at least 32"),
        ({"estimator": "regresion"}, {}, "Did you mean 'regression'"),
        ({"classes": ["good"]}, {"target": "god"}, "Did you mean 'good'"),
        ({"classes": ["a", "b"]}, {}, "1 scores"),
        ({}, {"target": 3}, "no class 3"),
        ({}, {"levels": [9]}, "levels 0 to 3"),
        ({}, {"labels": ["NPP"]}, "Did you mean 'NP'"),
        ({}, {"levels": [0], "labels": ["NP"]}, "only one of"),
        ({}, {"text": " "}, "no words"),
        ({"background": ["a"]}, {}, "need a Classifier"),
        ({"model": lambda texts: [{"label": "x"}] * len(texts)}, {}, "finite numbers"),
        ({"model": lambda texts: [0.0]}, {}, "finite numbers"),
    ],
)
def test_mistakes_are_named(pairs, settings, arguments, cause):
    with pytest.raises(TextFocusError, match=cause):
        GrammarSHAP(**{"model": lexicon, "parser": pairs, **settings}).explain(
            **{"text": "a b c d e f g h", **arguments}
        )
