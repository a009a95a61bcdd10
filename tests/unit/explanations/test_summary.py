from dataclasses import replace

import pytest

from made_up import made_up, phrase, regression, traced, with_levels
from textfocus.explanations.summary import Summary


@pytest.mark.parametrize(
    ("probabilities", "sentence"),
    [
        ([0.125, 0.875], "The model predicts good, with probability 87.5%"),
        ([1e-7, 1 - 1e-7], "The model predicts good, with probability >99.9%"),
        ([0.6, 0.9], "The model predicts good at 90.0%, bad at 60.0%"),
        ([0.1, 0.3], "The model predicts no label: the likeliest is good, at 30.0%"),
        (None, "The model scores good highest, at +2.50"),
    ],
)
def test_the_prediction_fits_the_head_whichever_class_is_explained(probabilities, sentence):
    explanation = made_up("a b", probabilities=probabilities).for_class("bad")
    assert Summary(explanation).prediction() == sentence


def test_a_single_output_is_no_choice_among_classes():
    summary = Summary(regression("a b", [2.0, 0.25]))
    assert summary.prediction() == "The model's score is +3.25"
    assert summary.sides() == ("Raises the score", "Lowers the score")
    ends = {"outputs": [-1.0], "baseline_outputs": [0.0], "probabilities": [0.27]}
    one_logit = made_up("a b", classes=["toxic"], **ends)
    assert Summary(one_logit).prediction() == "The model gives toxic a probability of 27.0%"


@pytest.mark.parametrize(
    ("output", "sentence"),
    [
        (2.5, "The values add up to +2.00: the logit for this input (+2.50) minus that for the"),
        (2.51, "The values add up to +2.00: nearly the logit for this input (+2.51)"),
        (2.6, "The values sum to +2.00. They do not add up to +2.10, the logit for this input"),
    ],
)
def test_it_says_whether_the_values_add_up(output, sentence):
    balance = Summary(made_up("a b", outputs=[-output, output])).balance()
    assert balance.startswith(sentence)
    assert "baseline (+0.50), in which every word is replaced by [MASK]" in balance


def test_small_values_keep_their_digits():
    summary = Summary(made_up("a b", [3.21e-4, -1e-9]))
    assert [summary.signed(word.value) for word in summary.explanation.levels[0]] == [
        *("+0.000321", "0.000000")
    ]


def test_top_phrases_are_strong_and_short_and_do_not_overlap():
    summary = Summary(with_levels())
    levels = summary.explanation.levels
    found = [[levels[a][b].text for a, b in summary.top_phrases(sign)] for sign in (1, -1)]
    assert found == [["not bad", "but"], ["thin"]]


@pytest.mark.parametrize(
    ("explanation", "sentence"),
    [
        (
            with_levels(),
            "[not bad] speaks most for good (+4.00). [thin] speaks most against good (−1.00).",
        ),
        (regression("a b", [-2.0, 0.0]), "[a] lowers the score most (−2.00)."),
        (made_up("a b", [0.0, 0.0]), "No word stands out."),
        (traced(), "The strongest source of the answer is [Fact 0.] (+20.00)."),
        (traced().for_class(3), "The model does not need the context for the answer's sentence 3."),
    ],
)
def test_the_finding_names_the_strongest_phrases(explanation, sentence):
    summary = Summary(explanation)
    parts = [x if isinstance(x, str) else f"[{summary.quote(x)}]" for x in summary.finding()]
    assert "".join(parts).strip() == sentence


def test_a_cut_is_noted():
    explanation = replace(made_up("a b", notes=("Many UNK.",)), cut_characters=1200)
    assert Summary(explanation).notes() == [
        *("The text was cut: its last 1,200 characters are left out.", "Many UNK.")
    ]


def test_a_whole_text_of_a_pair_is_no_top_phrase():
    text, pair = "he is up", "he sleeps"
    words = made_up(text, [0, 0, 1, 0, 2], pair=pair)._facts.levels[0]
    texts = [phrase(text, text, 1.0), phrase(pair, pair, 3.0, field=1)]
    summary = Summary(made_up(text, pair=pair, levels=[words, texts]))
    assert [summary.quote(place) for place in summary.top_phrases(1)] == ["sleeps", "up"]
    assert summary.telling_level() == 0


def test_log_odds_are_not_set_against_a_log_probability():
    summary = Summary(replace(traced(), method="guided_ablation"))
    assert "log-odds of the answer" in summary.meaning()
    assert "log-probability" not in summary.balance()
    assert "log-probability" in Summary(traced()).balance()
