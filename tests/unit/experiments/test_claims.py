import pytest

from textfocus.experiments.claims.analysis import (
    completeness_claims,
    order_claims,
    randomised_model_claims,
    ranking_claims,
)
from textfocus.experiments.completeness import STRICT
from textfocus.experiments.evidence import ABOVE_ZERO, Evidence, verdict
from textfocus.stats.intervals import NO_INTERVAL, Interval
from textfocus.tasks.settings import TaskSettings

SST2 = {
    "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "data": {"dataset": "stanfordnlp/sst2"},
}
NEAR_PAPER = [0.91, 0.92, 0.93] * 3


@pytest.mark.parametrize(
    ("measured", "agrees", "expected"),
    [
        (Interval(0.5, 0.48, 0.52, 9), (0.45, 0.55), "reproduced"),
        (Interval(0.5, 0.40, 0.60, 9), (0.45, 0.55), "too few samples to say"),
        (Interval(0.6, 0.54, 0.66, 9), (0.45, 0.55), "too few samples to say"),
        (Interval(0.6, 0.56, 0.64, 9), (0.45, 0.55), "differs"),
        (Interval(0.6, 0.56, 0.64, 4), (0.45, 0.55), "too few samples to say"),
        (Interval(0.0, 0.0, 0.0, 9), ABOVE_ZERO, "too few samples to say"),
        (NO_INTERVAL, ABOVE_ZERO, "too few samples to say"),
    ],
)
def test_the_rule(measured, agrees, expected):
    assert verdict(measured, agrees) == expected


def judged(claims, task, **arms):
    return {c.claim: c.row() for c in claims(Evidence({"t": TaskSettings(**SST2 | task)}, arms))}


def test_a_measurement_meets_the_papers_figure(arm_of):
    arms = [arm_of([0.2] * 9, baseline="pad"), arm_of(NEAR_PAPER)]
    rows = judged(ranking_claims, {}, ranking=arms)
    assert rows["Integrated Gradients on SST-2"]["verdict"] == "reproduced"
    accuracy = rows["Accuracy on SST-2"]
    assert (accuracy["measured"], accuracy["verdict"]) == (794 / 872, "differs")
    assert rows["LIME on SST-2"]["note"].startswith("Not run")
    assert rows["Integrated Gradients on IMDB"]["measured"] is None


@pytest.mark.parametrize(
    ("task", "arm"),
    [
        ({"model": "another/model"}, {}),
        ({"fine_tune": {"data": "rows.csv"}}, {}),
        ({"data": SST2["data"] | {"file": "data/train.parquet"}}, {}),
        ({"design": {"size": 2}}, {}),
        ({}, {"baseline": "pad"}),
        ({}, {"randomised": True}),
    ],
)
def test_a_match_under_another_set_up_is_no_reproduction(arm_of, task, arm):
    rows = judged(ranking_claims, task, ranking=[arm_of(NEAR_PAPER, **arm)])
    row = rows["Integrated Gradients on SST-2"]
    assert (row["measured"], row["verdict"]) == (pytest.approx(0.92), "not comparable")


def test_checks_read_their_arms_in_order(arm_of):
    arms = [arm_of(NEAR_PAPER), arm_of([0.50, 0.51, 0.52] * 3)]
    rows = judged(randomised_model_claims, {}, randomised_model=arms)
    rows |= judged(order_claims, {}, order=arms)
    assert rows["Score on a randomised model"]["verdict"] == "reproduced"
    assert rows["Change when the texts' order is reversed"]["measured"] == pytest.approx(-0.41)


def test_completeness_is_judged_by_the_papers_stopping_rule_if_that_has_run(arm_of):
    name = "Integrated Gradients on SST-2: share of mosaics within 1% completeness error"
    ranking = [arm_of(NEAR_PAPER, error=0.5)]
    strict = arm_of(NEAR_PAPER, setting=STRICT)

    def share(*arms):
        return judged(completeness_claims, {}, ranking=ranking, completeness=arms)[name]["measured"]

    assert share(*ranking, strict) == 1
    assert share(*ranking, arm_of(NEAR_PAPER, setting="captum")) == 0
    assert share(*ranking, strict.model_copy(update={"baseline": "pad"})) == 0
