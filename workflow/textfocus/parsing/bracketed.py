"""Trees that the user supplies, found by their words and aligned to the text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.parsing.nested_phrases import parent_of
from textfocus.parsing.treebank import read_trees
from textfocus.text.characters import (
    CHARACTER_ESCAPE,
    LINE_BREAK_LABEL,
    LINE_BREAK_TAG,
    is_visible,
    unescape,
)
from textfocus.text.tree import Node

__all__ = ["BracketedParser", "read_trees"]

# One character or its escape. A backslash before -LRB- goes with it, as one before "(" does.
_UNIT = re.compile(rf"\\*(?:{CHARACTER_ESCAPE})|.", re.DOTALL)
_PLAIN = str.maketrans(
    dict.fromkeys('"“”„«»', "''") | dict.fromkeys("`‘’‹›", "'") | dict.fromkeys("–—", "--")
)
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=][A-Z0-9].*")
_WRAPPERS = ("ROOT", "TOP", "S1")


class _Spelling:
    """A text without what treebanks change: spacing, case, escapes and the shapes of quotes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[tuple[int, int]] = []  # Where each character of the key comes from.
        parts = []
        for unit in _UNIT.finditer(text):
            if is_visible(unit[0][0]):
                decomposed = unicodedata.normalize("NFKD", unescape(unit[0])[-1])
                parts.append(decomposed.casefold().translate(_PLAIN))
                self.spans += [unit.span()] * len(parts[-1])
        self.key = "".join(parts)

    def can_cut(self, position: int) -> bool:
        """Whether a sentence may end before `key[position]`: not in the middle of a word."""
        if position == len(self.key):
            return True
        end, start = self.spans[position - 1][1], self.spans[position][0]
        return end < start or (end == start and not self.text[end - 1 : end + 1].isalnum())


class BracketedParser:
    def __init__(self, path: Path) -> None:
        self.name = f"bracketed trees ({path.name})"
        self.language: str | None = None
        self._path = path
        self._trees: dict[str, list[tuple[str, Node]]] = defaultdict(list)
        for text, tree in read_trees(path):
            self._trees[_Spelling(text).key].append((text, tree))
        self._lengths = sorted({len(key) for key in self._trees}, reverse=True)

    def parse(self, text: str) -> list[Node]:
        spelling = _Spelling(text)
        return [self._tree(spelling, first, stop) for first, stop in self._cover(spelling)]

    def _cover(self, spelling: _Spelling) -> list[tuple[int, int]]:
        """Cuts the key into sentences that have trees, preferring long ones."""
        came_from: dict[int, int] = {}
        pending = [(0, 0)]
        while pending and len(spelling.key) not in came_from:
            first, stop = pending.pop()
            if stop not in came_from:
                came_from[stop] = first
                pending += [(stop, end) for end in sorted(self._ends(spelling, stop))]
        stop = max(came_from)
        if stop < len(spelling.key):
            start = spelling.spans[stop][0]
            raise TextFocusError(
                f"{self._path} has no tree for the text at character {start}: "
                f"{spelling.text[start : start + 60]!r}. Add a tree with exactly these words."
            )
        sentences = []
        while stop:
            sentences.append((came_from[stop], stop))
            stop = came_from[stop]
        return sentences[::-1]

    def _ends(self, spelling: _Spelling, first: int) -> Iterator[int]:
        if tag := LINE_BREAK_TAG.match(spelling.key, first):
            yield tag.end()
        for length in self._lengths:
            stop = first + length
            is_known = stop <= len(spelling.key) and spelling.key[first:stop] in self._trees
            if is_known and spelling.can_cut(stop):
                yield stop

    def _tree(self, spelling: _Spelling, first: int, stop: int) -> Node:
        start, end = spelling.spans[first][0], spelling.spans[stop - 1][1]
        candidates = self._trees.get(spelling.key[first:stop])
        if candidates is None:
            return Node(LINE_BREAK_LABEL, start, end)
        # Trees that differ only in case or spacing share a key.
        words = set(spelling.text[start:end].split())
        source, tree = max(candidates, key=lambda known: len(words & set(known[0].split())))
        while tree.label in _WRAPPERS and len(tree.children) == 1:
            tree = tree.children[0]
        return _moved(tree, _word_spans(source, tree, spelling.spans[first:stop]))


def _word_spans(
    source: str, tree: Node, spans: list[tuple[int, int]]
) -> dict[int, tuple[int, int]]:
    """Each word's span in the text, under its start in the tree's own text."""
    moved, used, previous_end = {}, 0, spans[0][0]
    for word in (node for node in tree.walk() if not node.children):
        first, used = used, used + len(_Spelling(source[word.start : word.end]).key)
        # One character can spell several words, as "…" does ". . .". The first takes it.
        start, end = max(spans[first][0], previous_end), spans[used - 1][1]
        if start < end:
            moved[word.start], previous_end = (start, end), end
    return moved


def _moved(tree: Node, word_spans: dict[int, tuple[int, int]]) -> Node:
    built: dict[int, Node] = {}
    for node in reversed(list(tree.walk())):
        label = _FUNCTION_TAGS.sub("", node.label)
        if children := [built[id(child)] for child in node.children if id(child) in built]:
            built[id(node)] = parent_of(label, children)
        elif not node.children and node.start in word_spans:
            built[id(node)] = Node(label, *word_spans[node.start])
    return built[id(tree)]
