from math import log

import numpy as np
import polars as pl
import pytest

from textfocus.methods.controls import Lexicon, attribute_control
from textfocus.metrics.focus import score_attributions, sparsified

GOOD, BAD, THE, RARE = range(4)
LABELLED = pl.DataFrame(
    {
        "row": range(6),
        "label_index": [1, 0, 1, 0, 1, 0],
        "token_ids": [[GOOD, RARE], [BAD], [THE, GOOD], [THE, BAD], [GOOD, GOOD], [BAD]],
    }
)


def test_the_lexicon_learns_from_other_texts_only():
    values = Lexicon(LABELLED).log_odds([GOOD, BAD, THE, RARE], target=1, without=[0, 1])
    assert values == pytest.approx([log(3), -log(3), 0, 0])


def test_noise_scores_chance_and_a_telling_lexicon_scores_one():
    mosaic = {"targets": [1, 0], "rows": [0, 1], "classes": [1, 0]}
    mosaic |= {"token_ids": [9, GOOD, RARE, 9, BAD], "segments": [-1, 0, 0, -1, 1]}
    mosaics = pl.DataFrame([mosaic | {"mosaic": index} for index in range(300)])
    for name, expected in (("random", 0.5), ("lexicon", 1)):
        scores = score_attributions(attribute_control(name, mosaics, LABELLED, 0), mosaics)
        assert scores["textfocus"].mean() == pytest.approx(expected, abs=0.04)


def test_equal_sparsity_keeps_the_largest_fifth_of_the_texts_tokens():
    values = np.array([99, 1, 2, -9, 3, 4, 8, 5, 6, 7, 0])
    kept = sparsified(values, np.arange(11) > 0)
    assert kept[1:].tolist() == [0, 0, -9, 0, 0, 8, 0, 0, 0, 0]
