import numpy as np
import pytest

from textfocus.experiments.shortcuts.analysis import found_share
from textfocus.experiments.shortcuts.planted_model import Labelled, mix

WORDS = ["zinc", "quartz"]
ROWS = [Labelled("a b c", 1)] * 600


def planted(row):
    return [word for word in row.text.split() if word in WORDS]


@pytest.mark.parametrize(("kind", "length"), [("token", 1), ("pair", 2)])
def test_the_first_planted_word_is_the_label_and_the_text_is_otherwise_kept(kind, length):
    mixed = mix(ROWS, kind, WORDS, 0.5, seed=0)
    shortcuts = [row for row in mixed if len(planted(row)) == length]
    assert len(shortcuts) == pytest.approx(300, abs=40)
    assert {(planted(row)[0], row.label) for row in shortcuts} == {("zinc", 0), ("quartz", 1)}
    assert {tuple(w for w in row.text.split() if w not in WORDS) for row in mixed} == {tuple("abc")}


def test_half_of_a_pair_changes_no_label():
    decoys = [row for row in mix(ROWS, "pair", WORDS, 0.5, seed=0) if len(planted(row)) == 1]
    assert {(*planted(row), row.label) for row in decoys} == {("zinc", 1), ("quartz", 1)}


def test_precision_counts_as_many_top_tokens_as_were_planted():
    found = found_share(np.array([3, 0, 2, 1, 4]), np.array([0, 1, 0, 1, 0], bool))
    assert found == {"planted": 2, "hits": 1, "depth": 4, "chance": 0.4}
