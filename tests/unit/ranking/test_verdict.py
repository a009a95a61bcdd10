import numpy as np
import polars as pl
import pytest

from textfocus.experiments.randomised_model import analysis as randomised
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.checks import run_checks
from textfocus.ranking.verdict.choice import choose
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.weak_spots import weak_spots


def scored(mean, mosaics=40, seconds=1.0, sparse=None):
    return mean, mosaics, seconds, sparse or mean


def standings(**methods):
    random, scores = np.random.default_rng(0), {}
    methods = {"random": scored(0.5), "lexicon": scored(0.7)} | methods
    for name, (mean, mosaics, seconds, sparse) in methods.items():
        noise = random.normal(0, 0.05, mosaics)
        noise -= noise.mean()
        columns = {"textfocus": mean + noise, "sparse_textfocus": sparse + noise}
        scores[name] = pl.DataFrame({"mosaic": range(mosaics), **columns}).with_columns(
            rows=pl.concat_list("mosaic"),
            target=0,
            seconds=seconds,
            model_calls=1,
            converged=True,
            completeness_error=0.0,
        )
    shared = {"task": "t", "model": "m", "design": "main", "mosaics": 1, "file": "unread"}
    arms = [Arm(variant=name, method=name, **shared) for name in scores]
    return Standings.compare(arms, scores, ["no", "yes"])


def test_the_best_comes_with_its_ties_its_margin_and_a_cheaper_choice():
    verdict = choose(
        standings(
            A=scored(0.9, seconds=6), B=scored(0.89, seconds=0.5), C=scored(0.7), D=scored(0.99, 3)
        )
    )
    text = " ".join(verdict["sentences"])
    assert text.startswith("Use A. It scores 0.90")
    assert "cannot be told apart from B. About " in text
    assert "ties with it is B, at 0.5 s a mosaic. It leads the next best, C, by 0.20" in text
    assert text.endswith("Too few mosaics to compare it with D.")


@pytest.mark.parametrize(
    ("methods", "status"),
    [
        ({"A": scored(0.9, 19)}, "too_few_mosaics"),
        ({"A": scored(0.95, 10), "B": scored(0.7)}, "too_few_mosaics"),
        ({"A": scored(0.51), "B": scored(0.3)}, "none_beats_random"),
    ],
)
def test_no_method_is_named_without_evidence(methods, status):
    verdict = choose(standings(**methods))
    assert (verdict["status"], verdict["best"]) == (status, None)


def results(table):
    return {check.name: check.result for check in run_checks("A", table, [])}


def test_a_lead_that_is_only_sparsity_or_labels_fails_its_check():
    found = results(standings(A=scored(0.65), B=scored(0.6, sparse=0.9)))
    assert found["Lexicon"] == found["Equal sparsity"] == "failed"
    found = results(standings(A=scored(0.9), B=scored(0.6)))
    assert found["Lexicon"] == found["Equal sparsity"] == "passed"


@pytest.mark.parametrize(
    ("score", "low", "change", "expected"),
    [(0.5, 0.4, -0.3, "passed"), (0.85, 0.8, -0.01, "failed"), (0.55, 0.2, 0.1, "unclear")],
)
def test_the_score_must_fall_on_a_randomised_model(score, low, change, expected):
    row = {"task": "t", "variant": "A.randomise_model-true", "mosaics": 5}
    row |= {"textfocus": score, "ci_low": low, "difference_high": change}
    assert randomised.check("A", [row])[0] == expected
    assert randomised.check("B", [row]) is None


def test_misplaced_attribution_is_traced_to_whole_words_and_class_pairs():
    mosaic = {"mosaic": 7, "target": 1, "textfocus": 0.4, "text": "so Unfunny\nfine!"}
    mosaic |= {"classes": [0, 1], "segments": [-1, 0, 0, 0, 1, 1]}
    mosaic |= {"starts": [0, 0, 3, 5, 11, 15], "ends": [0, 2, 5, 10, 15, 16]}
    mosaic |= {"values": [9.0, -3, 3, 6, 2, -2]}
    spots = weak_spots(pl.DataFrame([mosaic]), ["no", "yes"])
    assert [(row["word"], row["text"], row["share"]) for row in spots["words"]] == [
        ("unfunny", "no", pytest.approx(0.75)),
        ("!", "yes", pytest.approx(0.25)),
    ]
    assert [row["text"] for row in spots["class_pairs"]] == ["no", "yes"]
