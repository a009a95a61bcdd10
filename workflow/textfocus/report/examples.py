"""Mosaics as coloured text: the paper's Figure 2."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Piece(NamedTuple):
    text: str
    value: float | None = None  # None between tokens
    share: float = 0.0  # of the largest magnitude in the mosaic


class Sentence(NamedTuple):
    label: str
    is_target: bool
    pieces: list[Piece]


def colour_mosaic(
    mosaic: Mapping[str, Any], target: int, values: Sequence[float], classes: Sequence[str]
) -> list[Sentence]:
    spans = [_token_spans(mosaic, values, segment) for segment in range(len(mosaic["classes"]))]
    largest = max(abs(value) for sentence in spans for *_, value in sentence) or 1.0
    sentences = []
    for label, sentence in zip(mosaic["classes"], spans, strict=True):
        pieces, written = [], sentence[0][0]
        for start, end, value in sentence:
            pieces.append(Piece(mosaic["text"][written:start]))
            pieces.append(Piece(mosaic["text"][start:end], value, value / largest))
            written = end
        sentences.append(Sentence(classes[label], label == target, pieces))
    return sentences


def _token_spans(
    mosaic: Mapping[str, Any], values: Sequence[float], segment: int
) -> list[tuple[int, int, float]]:
    """Byte-level tokens that share a character, as an emoji's do, are shown as one.

    So are those of a sentence, in a mosaic of passages.
    """
    groups = mosaic.get("groups")
    spans: list[tuple[int, int, float]] = []
    for index in np.flatnonzero(np.equal(mosaic["segments"], segment)).tolist():
        start, end, value = mosaic["starts"][index], mosaic["ends"][index], values[index]
        if spans and (start < spans[-1][1] or (groups and groups[index] == groups[index - 1])):
            start, last_end, last_value = spans.pop()
            end, value = max(end, last_end), value + last_value
        spans.append((start, end, value))
    return spans
