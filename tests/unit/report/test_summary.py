import numpy as np
import polars as pl

from textfocus.metrics.statistics import mean_interval
from textfocus.report.examples import colour_mosaic
from textfocus.report.summary import describe_ranking

NOISE = np.random.default_rng(0).normal(0, 0.03, (5, 30))


def describe(**methods):
    scores = {
        name: pl.DataFrame({"mosaic": range(len(values)), "textfocus": values})
        for name, values in methods.items()
    }
    names = ("textfocus", "ci_low", "ci_high", "mosaics")
    ranked = [
        {"title": name, "variant": name, **dict(zip(names, mean_interval(values), strict=True))}
        for name, values in methods.items()
    ]
    return " ".join(describe_ranking(ranked, scores))


def test_ties_leads_and_chance_are_told_apart():
    text = describe(A=0.9 + NOISE[0], B=0.9 + NOISE[0][::-1], C=0.7 + NOISE[2], D=0.49 + NOISE[3])
    assert text.startswith("A scores highest: 0.90")
    assert "cannot be told apart from B; it is ahead of C." in text
    assert text.endswith("Not clearly above chance (0.5): D.")


def test_no_leader_is_named_without_evidence():
    assert describe(A=[0.99, 0.98]) == "Too few mosaics to judge: A."
    assert describe(A=0.49 + NOISE[0]).startswith("No method scores clearly above chance")


def test_tokens_that_share_a_character_are_shown_once():
    mosaic = {
        "text": "a 😀",
        "classes": [1],
        "segments": [0, 0, 0],
        "starts": [0, 2, 2],
        "ends": [1, 3, 3],
    }
    [sentence] = colour_mosaic(mosaic, 1, [-1.0, 0.5, 1.5], ["bad", "good"])
    assert [piece for piece in sentence.pieces if piece.text] == [
        ("a", -1, -0.5),
        (" ", None, 0),
        ("😀", 2, 1),
    ]
