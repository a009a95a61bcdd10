import numpy as np
import polars as pl
import pytest

from textfocus.experiments.randomised_model import analysis as randomised
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.checks import Check
from textfocus.ranking.verdict.judgement import judge
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.verdict.weak_spots import weak_spots


def scored(textfocus, word_test, mosaics=40, seconds=1.0, **more):
    columns = {"textfocus": textfocus, "sparse_textfocus": textfocus, "word_test": word_test}
    return {"mosaics": mosaics, "seconds": seconds, "painted_share": 0.1, **columns, **more}


CONTROLS = {"random": scored(0.5, 0), "lexicon": scored(0.7, 0.1), "paint": scored(1, 0)}


def verdict(failing=(), **methods):
    random, scores = np.random.default_rng(0), {}
    for name, given in (CONTROLS | methods).items():
        table = pl.DataFrame({"mosaic": range(given["mosaics"])}).with_columns(
            rows=pl.concat_list("mosaic"),
            target=0,
            model_calls=1,
            converged=True,
            completeness_error=0.0,
        )
        noise = random.normal(0, 0.05, table.height)
        scores[name] = table.with_columns(
            pl.lit(value, pl.Float64).alias(key)
            + pl.Series(noise - noise.mean()) * ("test" in key or "focus" in key)
            for key, value in given.items()
        )
    shared = {"task": "t", "model": "m", "design": "main", "mosaics": 1, "file": "unread"}
    arms = [Arm(variant=name, method=name, **shared) for name in scores]
    failed = {
        name: [Check("Randomised model", "failed", "It scores 0.9.", True)] for name in failing
    }
    return judge(Standings.compare(arms, scores, {"classes": ["no", "yes"]}), failed)


def named(found):
    return found["best"] and found["best"]["variant"]


def reasons(found):
    return {row["variant"]: row["reason"] for row in found["passed_over"]}


def test_each_higher_row_is_passed_over_with_its_reason():
    found = verdict(
        failing=["blind"],
        painter=scored(0.99, 0.01),
        offset=scored(0.98, 0.7, painted_share=0.85),
        tinted=scored(0.975, 0.7, painted_share=0.2, seconds=0.9),
        blind=scored(0.97, 0.9),
        clipped=scored(0.96, 0.64),
        few=scored(0.95, 0.7, mosaics=6),
        slow=scored(0.905, 0.7, seconds=3),
        good=scored(0.9, 0.7),
        blurred=scored(0.8, 0.7, seconds=0.5),
    )
    expected = {
        "painter": "does no better than the lexicon control on the word test (0.01 against 0.10)",
        "offset": "fails the check “Word contrast”: 85% of",
        "tinted": "no better than good on the word test, and its lead on TextFocus comes with",
        "blind": "fails the check “Randomised model”",
        "clipped": "trails good on the word test by 0.06",
        "few": "only 6 of the 20 mosaics",
        "slow": "is not clearly better than good, and takes 3 times as long",
        "blurred": "on TextFocus by 0.1",
    }
    assert (found["status"], found["sentences"][0]) == ("recommended", "Use good.")
    assert list(reasons(found)) == list(expected)
    assert all(expected[name] in reason for name, reason in reasons(found).items())
    higher = [line.split()[0] for line in found["sentences"] if "stands higher" in line]
    assert higher == list(expected)[:-1]


@pytest.mark.parametrize(
    ("cheap", "bulk"),
    [
        (scored(0.8, 0.63, seconds=0.19), "B"),
        (scored(0.8, 0.63, seconds=0.3), None),
        (scored(0.8, 0.5, seconds=0.01), None),
    ],
)
def test_a_method_five_times_cheaper_and_nearly_as_good_is_named_for_bulk_work(cheap, bulk):
    found = verdict(A=scored(0.9, 0.7), B=cheap)
    assert (named(found), found["bulk"] and found["bulk"]["variant"]) == ("A", bulk)
    assert ("For bulk work, use B: it is 5 times as fast" in found["sentences"][-1]) == bool(bulk)


@pytest.mark.parametrize(
    ("seconds", "cost"),
    [
        (16, "takes 16 times as long"),
        (1.8, "takes 1.8 times as long"),
        (0.8, "takes about as long (0.8 s against 1 s)"),
        (None, "was not timed"),
    ],
)
def test_an_equal_method_is_passed_over_with_its_real_cost(seconds, cost):
    found = verdict(A=scored(0.9, 0.7), B=scored(0.9, 0.698, seconds=seconds))
    assert reasons(found) == {"B": f"it is not clearly better than A, and {cost}"}


def test_a_run_whose_methods_all_failed_does_not_blame_their_scores():
    assert verdict()["sentences"] == ["No method ran to its end."]


def test_without_mosaics_the_word_test_alone_decides():
    single = {
        name: one | {"textfocus": None, "sparse_textfocus": None}
        for name, one in (
            CONTROLS | {"A": scored(0, 0.5, seconds=0.1), "B": scored(0, 0.8, painted_share=0.9)}
        ).items()
    }
    found = verdict(**single)
    assert (named(found), found["judged_on"]) == ("B", "single inputs")
    assert "TextFocus" not in " ".join(found["sentences"])


@pytest.mark.parametrize(
    ("methods", "status"),
    [
        ({"A": scored(0.9, 0.7, 19)}, "too_few_mosaics"),
        ({"A": scored(0.9, 0.7, 3)}, "too_few_mosaics"),
        ({"A": scored(0.9, 0.8, 5), "B": scored(0.9, 0.6)}, "too_few_mosaics"),
        ({"A": scored(0.99, 0.1), "B": scored(0.3, 0, 8)}, "none_beats_random"),
        ({"A": scored(0.99, 0.7, painted_share=0.9)}, "none_qualifies"),
    ],
)
def test_no_method_is_named_without_evidence(methods, status):
    found = verdict(**methods)
    assert (found["status"], found["best"]) == (status, None)
    assert found["need_mosaics"] == ({"A": 20} if status == "too_few_mosaics" else {})


def results(**methods):
    return {check["name"]: check["result"] for check in verdict(**methods)["checks"]}


def test_a_lead_that_is_only_sparsity_or_labels_fails_its_check():
    found = results(A=scored(0.65, 0.7), B=scored(0.55, 0.7, sparse_textfocus=0.9))
    assert found["Lexicon"] == found["Equal sparsity"] == "failed"
    found = results(A=scored(0.9, 0.7), B=scored(0.6, 0.7))
    assert found["Lexicon"] == found["Equal sparsity"] == "passed"
    assert results(A=scored(0.9, 0.7), lexicon=scored(0.33, 0))["Lexicon"] == "unclear"


@pytest.mark.parametrize(
    ("score", "low", "change", "expected"),
    [(0.5, 0.4, -0.3, "passed"), (0.85, 0.8, -0.01, "failed"), (0.55, 0.2, 0.1, "unclear")],
)
def test_the_score_must_fall_on_a_randomised_model(score, low, change, expected):
    row = {"task": "t", "variant": "A.randomise_model-true", "mosaics": 5, "chance": 0.5}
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
