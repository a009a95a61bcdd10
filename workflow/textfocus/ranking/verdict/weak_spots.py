"""Where a method scores lowest: the mosaics, and the class pairs and words behind them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from textfocus.stats.mosaic_means import mosaic_means

_SHOWN_MOSAICS, _SHOWN_PAIRS, _SHOWN_WORDS = 3, 6, 10
_LOWEST_SHARE, _MOST_READ = 0.2, 1000
_WORD_START, _WORD_END = re.compile(r"\w*$"), re.compile(r"\w*")
_LONGEST_WORD = 30


def lowest_mosaics(scores: pl.DataFrame) -> list[int]:
    """The numbers of the fifth of the mosaics on which a method scores lowest."""
    means = mosaic_means(scores).sort("textfocus", "mosaic")
    count = min(_MOST_READ, max(_SHOWN_MOSAICS, round(_LOWEST_SHARE * means.height)))
    return means["mosaic"][:count].to_list()


def weak_spots(explained: pl.DataFrame, classes: Sequence[str]) -> dict[str, Any]:
    """The verdict's entry `weak_spots`.

    `explained` has the lowest mosaics' attributions, each with its mosaic and its score. Without
    `classes` that a method could confuse, no pairs of classes and no words are listed.
    """
    explained = explained.drop_nulls("textfocus").sort("textfocus", "mosaic", "target")
    pairs: dict[tuple[int, int], float] = defaultdict(float)
    words: dict[tuple[str, int], float] = defaultdict(float)
    mosaics_of = defaultdict(set)
    for row in explained.iter_rows(named=True) if classes else ():
        for word, label, share in _misplaced(row):
            pairs[row["target"], label] += share
            words[word, label] += share
            mosaics_of[word, label].add(row["mosaic"])
    total = sum(pairs.values())
    shown = explained.unique("mosaic", keep="first", maintain_order=True).head(_SHOWN_MOSAICS)
    return {
        "read_mosaics": explained["mosaic"].n_unique(),
        "mosaics": shown.select("mosaic", "target", "textfocus").to_dicts(),
        "class_pairs": [
            {"explained": classes[target], "text": classes[label], "share": mass / total}
            for (target, label), mass in Counter(pairs).most_common(_SHOWN_PAIRS)
        ],
        "words": [
            {
                "word": word,
                "text": classes[label],
                "mosaics": len(mosaics_of[word, label]),
                "share": mass / total,
            }
            for (word, label), mass in Counter(words).most_common(_SHOWN_WORDS)
        ],
    }


def _misplaced(row: Mapping[str, Any]) -> Iterator[tuple[str, int, float]]:
    """Each token of the wrong sign: its word, its text's class, and what it costs the score."""
    tokens = np.flatnonzero(np.greater_equal(row["segments"], 0))
    segments, values = np.take(row["segments"], tokens), np.take(row["values"], tokens)
    labels = np.take(row["classes"], segments)
    weights = np.abs(values) / np.bincount(segments)[segments]
    for index in np.flatnonzero(((values > 0) != (labels == row["target"])) & (values != 0)):
        word = _word_around(row["text"], row["starts"][tokens[index]], row["ends"][tokens[index]])
        yield word, int(labels[index]), float(weights[index] / weights.sum())


def _word_around(text: str, start: int, end: int) -> str:
    token = text[start:end]
    before = _WORD_START.search(text[max(0, start - _LONGEST_WORD) : start] + "_")
    after = _WORD_END.match(text, end, end + _LONGEST_WORD)
    left = before[0][:-1] if before and token[:1].isalnum() else ""
    right = after[0] if after and token[-1:].isalnum() else ""
    # In a script without spaces, a run of letters is no word.
    word = left + token + right
    return (word if len(word) < _LONGEST_WORD else token).strip().lower()
