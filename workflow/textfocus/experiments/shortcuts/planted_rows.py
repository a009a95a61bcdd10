"""Planted shortcuts, after Bastings et al. (2022): words that alone decide a text's label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Unrelated to most labels, and one token in most vocabularies.
CANDIDATES = ("zinc", "quartz", "cobalt", "granite", "copper", "nickel", "maple", "cedar", "basin")
_DECOY_SHARE = 0.25


class Labelled(NamedTuple):
    text: str
    label: int


def plant(text: str, kind: str, words: Sequence[str], random: np.random.Generator) -> Labelled:
    """The label is drawn anew, so nothing but the shortcut gives it away.

    For a `token`, it is the word that was planted. For a `pair`, it is the one that comes first.
    """
    label = int(random.integers(2))
    planted = [words[label]] if kind == "token" else [words[label], words[1 - label]]
    return Labelled(_insert(text, planted, random), label)


def mix(
    rows: Sequence[Labelled], kind: str, words: Sequence[str], share: float, seed: int
) -> list[Labelled]:
    """Training rows, of which `share` carry the shortcut."""
    random, mixed = np.random.default_rng(seed), []
    for row in rows:
        if random.random() < share:
            mixed.append(plant(row.text, kind, words, random))
        elif kind == "pair" and random.random() < _DECOY_SHARE:
            # One word alone must mean nothing.
            mixed.append(
                row._replace(text=_insert(row.text, [words[int(random.integers(2))]], random))
            )
        else:
            mixed.append(row)
    return mixed


def _insert(text: str, planted: Sequence[str], random: np.random.Generator) -> str:
    """In their order, and never first, since a word's token can depend on the space before it."""
    words = text.split()
    places = np.sort(random.integers(1, len(words) + 1, len(planted)))
    for place, word in reversed(list(zip(places, planted, strict=True))):
        words.insert(place, word)
    return " ".join(words)
