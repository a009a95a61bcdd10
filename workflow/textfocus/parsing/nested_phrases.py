"""Turns labelled runs of words into a tree."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textfocus.text.tree import Node


class Phrase(NamedTuple):
    """The words `first` to `last`, both included."""

    label: str
    first: int
    last: int


def parent_of(label: str, children: Sequence[Node]) -> Node:
    return Node(label, children[0].start, children[-1].end, tuple(children))


def nest(words: Sequence[Node], phrases: Iterable[Phrase]) -> Node:
    """One tree over all the words.

    A phrase that crosses a shorter one is dropped. Of two over the same words, the later is
    the parent. If no phrase spans the sentence, an S does.
    """
    # The largest nodes so far, each under its first word's index, with its last word's index.
    tops = {index: (word, index) for index, word in enumerate(words)}
    for phrase in sorted(phrases, key=lambda phrase: phrase.last - phrase.first):
        _merge(tops, phrase)
    if len(tops) > 1:
        _merge(tops, Phrase("S", 0, len(words) - 1))
    return tops[0][0]


def _merge(tops: dict[int, tuple[Node, int]], phrase: Phrase) -> None:
    firsts, position = [], phrase.first
    while position <= phrase.last and position in tops:
        firsts.append(position)
        position = tops[position][1] + 1
    if firsts and position == phrase.last + 1:
        children = [tops.pop(first)[0] for first in firsts]
        tops[phrase.first] = (parent_of(phrase.label, children), phrase.last)
