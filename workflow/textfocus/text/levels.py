"""From trees to levels: partitions of a text, from its words up to its sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textfocus.core.errors import TextFocusError, unknown
from textfocus.text.tree import Node, Span


class WordGroup(NamedTuple):
    """Words that get one value together, by their indices, with their phrase's label if any."""

    words: tuple[int, ...]
    label: str = ""


Level = list[WordGroup]  # each word of the text is in exactly one of the groups


class _Constituent(NamedTuple):
    words: range
    height: int
    labels: tuple[str, ...]  # of a unary chain, from the top


@dataclass(frozen=True)
class Hierarchy:
    """A parsed text, aligned with a model's tokens."""

    words: list[Span]
    word_of_token: np.ndarray
    _constituents: list[_Constituent]

    @classmethod
    def build(cls, trees: Sequence[Node], offsets: np.ndarray) -> "Hierarchy":
        """Align a parser's trees with tokens, whose character spans are the rows of `offsets`."""
        leaves = [node for tree in trees for node in tree.walk() if not node.children]
        spans = np.array([(leaf.start, leaf.end) for leaf in leaves], dtype=int).reshape(-1, 2)
        if not len(spans) or not len(offsets):
            raise TextFocusError("the text has no words that the model reads. Give another text.")
        words, word_of_token = _align(spans, offsets)
        return cls(words, word_of_token, _constituents(trees, words))

    def levels(self) -> list[Level]:
        """Return all levels, from single words up to sentences.

        Level k holds the largest constituents of height at most k, where a word has height 0.
        """
        heights = sorted({constituent.height for constituent in self._constituents})
        return [
            self._largest(c for c in self._constituents if c.height <= height) for height in heights
        ]

    def by_label(self, labels: Sequence[str]) -> Level:
        """Group the largest constituents that have these labels. Other words stand alone."""
        present = sorted({label for c in self._constituents for label in c.labels})
        if not set(labels) & set(present):
            raise unknown("constituent label in this text", ", ".join(labels), present)
        return self._largest(
            c._replace(labels=tuple(label for label in c.labels if label in labels) or c.labels)
            for c in self._constituents
            if c.height == 0 or set(c.labels) & set(labels)
        )

    def by_spans(self, groups: Sequence[Sequence[Span]]) -> Level:
        """Group the words in each list of character spans. Other words stand alone."""
        chosen = [sorted(w for span in spans for w in self._words_in(span)) for spans in groups]
        taken = [word for words in chosen for word in words]
        if len(set(taken)) < len(taken) or not all(chosen):
            raise TextFocusError("groups must not overlap, and each needs at least one span.")
        alone = [[word] for word in set(range(len(self.words))).difference(taken)]
        return [WordGroup(tuple(words)) for words in sorted(chosen + alone)]

    def spans(self, group: WordGroup) -> tuple[Span, ...]:
        """Return the characters of a group, as a span for each run of adjacent words."""
        runs = np.split(np.array(group.words), np.flatnonzero(np.diff(group.words) > 1) + 1)
        return tuple((self.words[run[0]][0], self.words[run[-1]][1]) for run in runs)

    def _words_in(self, span: Span) -> list[int]:
        start, end = span
        touched = [i for i, word in enumerate(self.words) if word[0] < end and start < word[1]]
        if not touched:
            raise TextFocusError(f"the span {span} holds no word. Spans count characters.")
        whole = (self.words[touched[0]][0], self.words[touched[-1]][1])
        if whole[0] < start or end < whole[1]:
            raise TextFocusError(f"the span {span} cuts through a word. Use {whole}.")
        return touched

    @staticmethod
    def _largest(constituents: Iterable[_Constituent]) -> Level:
        level: Level = []
        for c in sorted(constituents, key=lambda c: (c.words.start, -len(c.words))):
            if not level or c.words.start > level[-1].words[-1]:
                level.append(WordGroup(tuple(c.words), next(filter(None, c.labels), "")))
        return level


def group_of_word(level: Level) -> np.ndarray:
    """Return the index of each word's group, which is how the estimators take a level."""
    assignment = np.empty(sum(len(group.words) for group in level), dtype=int)
    for index, group in enumerate(level):
        assignment[list(group.words)] = index
    return assignment


def _align(spans: np.ndarray, offsets: np.ndarray) -> tuple[list[Span], np.ndarray]:
    """Return the words as the model can tell them apart, and the index of each token's word.

    Words that share a token are merged, and words that have none are dropped.
    A token between words, such as a line break, joins the word after it.
    """
    firsts = np.searchsorted(spans[:, 1], offsets[:, 0], side="right").clip(max=len(spans) - 1)
    lasts = np.maximum(np.searchsorted(spans[:, 0], offsets[:, 1], side="left") - 1, firsts)
    runs: list[list[int]] = []
    word_of_token = np.empty(len(offsets), dtype=int)
    for token in np.argsort(firsts, kind="stable"):
        if runs and firsts[token] <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], lasts[token])
        else:
            runs.append([firsts[token], lasts[token]])
        word_of_token[token] = len(runs) - 1
    return [(int(spans[first, 0]), int(spans[last, 1])) for first, last in runs], word_of_token


def _constituents(trees: Sequence[Node], words: Sequence[Span]) -> list[_Constituent]:
    """List the trees' constituents by their aligned words.

    Nodes over the same words become one. A merged word stands where its first part stood.
    """
    word_at = {start: index for index, (start, _) in enumerate(words)}
    found: dict[range, _Constituent] = {}
    covers: dict[int, range | None] = {}
    # Children come before their parents in this order.
    for node in reversed([node for tree in trees for node in tree.walk()]):
        parts = [found[r] for child in node.children if (r := covers[id(child)]) is not None]
        if len(parts) == 1:
            constituent = parts[0]._replace(labels=(node.label, *parts[0].labels))
        elif parts:
            extent = range(parts[0].words.start, parts[-1].words.stop)
            constituent = _Constituent(extent, max(p.height for p in parts) + 1, (node.label,))
        elif not node.children and node.start in word_at:
            word = word_at[node.start]
            constituent = _Constituent(range(word, word + 1), 0, (node.label,))
        else:
            covers[id(node)] = None
            continue
        found[constituent.words] = constituent
        covers[id(node)] = constituent.words
    return list(found.values())
