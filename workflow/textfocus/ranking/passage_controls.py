"""The controls for mosaics of passages. Each gives a value to every sentence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.hashes import stable_hash
from textfocus.ranking import schemas
from textfocus.ranking.gold import normalised_words
from textfocus.ranking.passage_focus import OWN


def attribute_passage_control(name: str, mosaics: pl.DataFrame, seed: int) -> pl.DataFrame:
    rows = []
    for mosaic in mosaics.iter_rows(named=True):
        groups = np.array(mosaic["groups"])
        members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
        values = np.zeros(len(groups))
        for own, value in zip(members, _values(name, mosaic, members, seed), strict=True):
            values[own] = value / len(own)
        rows.append({"mosaic": mosaic["mosaic"], "target": OWN, "values": values.tolist()})
    return pl.DataFrame(rows, schema=schemas.ATTRIBUTIONS.columns)


def _values(
    name: str, mosaic: Mapping[str, Any], members: list[np.ndarray], seed: int
) -> list[float]:
    """`members` has each sentence's tokens."""
    if name == "paint":
        classes = [mosaic["classes"][mosaic["segments"][own[0]]] for own in members]
        return [1 if one == OWN else -1 for one in classes]
    if name == "overlap":
        asked = set(normalised_words(f"{mosaic['question']} {mosaic['answer']}"))
        texts = (mosaic["text"][mosaic["starts"][t[0]] : mosaic["ends"][t[-1]]] for t in members)
        return [len(asked.intersection(normalised_words(text))) for text in texts]
    random = np.random.default_rng(stable_hash(seed, mosaic["mosaic"], name))
    # In proportion to its length, or a short passage would get more than its share.
    return [len(own) * random.standard_normal() for own in members]
