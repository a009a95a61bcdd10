from math import log

import polars as pl
import pytest

from textfocus.ranking.scores import attribute_control, score_attributions
from textfocus.tasks.classification.controls import Lexicon
from textfocus.tasks.registry import load_task

GOOD, BAD, THE, RARE = range(4)
LABELLED = pl.DataFrame(
    {
        "row": range(6),
        "label_index": [1, 0, 1, 0, 1, 0],
        "token_ids": [[GOOD, RARE], [BAD], [THE, GOOD], [THE, BAD], [GOOD, GOOD], [BAD]],
    }
)


def test_the_lexicon_learns_from_other_texts_only():
    values = Lexicon(LABELLED).log_odds([GOOD, BAD, THE, RARE, 99], [1, 0, 2], without=[0, 1, 77])
    assert values[0] == pytest.approx([log(3), -log(3), 0, 0, 0])
    assert values[1] == pytest.approx(-values[0])
    assert values[2, :3] == pytest.approx([-log(1 + 2 / (2 * 5 / 6))] * 3)  # a label without texts


def test_noise_scores_chance_and_a_telling_lexicon_scores_one():
    mosaic = {"targets": [1, 0], "rows": [0, 1], "classes": [1, 0]}
    mosaic |= {"token_ids": [9, GOOD, RARE, 9, BAD], "segments": [-1, 0, 0, -1, 1]}
    mosaics = pl.DataFrame([mosaic | {"mosaic": index} for index in range(300)])
    for name, expected in (("random", 0.5), ("lexicon", 1)):
        values = attribute_control(load_task("classification"), name, mosaics, LABELLED, 0)
        scores = score_attributions(values, mosaics)
        assert scores["textfocus"].mean() == pytest.approx(expected, abs=0.04)
