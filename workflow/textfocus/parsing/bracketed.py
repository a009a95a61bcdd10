"""Files of bracketed trees, as in the Penn Treebank, and a parser that looks texts up in one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from textfocus.core.encodings import to_text
from textfocus.core.errors import TextFocusError
from textfocus.parsing.characters import (
    CHARACTER_ESCAPE,
    LINE_BREAK_LABEL,
    LINE_BREAK_TAG,
    is_visible,
    unescape,
)
from textfocus.text.tree import Node, Span, parent_of

# ASCII spaces only: treebanks put no-break spaces inside words such as "8 1/2".
_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)
_TOKEN_WITH_ESCAPED_BRACKETS = re.compile(r"[()]|(?:\\[()\\]|[^\s()])+", re.ASCII)
_TRACE = "-NONE-"
_UNTAGGED = "X"
# One character or its escape. A backslash before -LRB- goes with it, as one before "(" does.
_UNIT = re.compile(rf"\\*(?:{CHARACTER_ESCAPE})|.", re.DOTALL)
_PLAIN = str.maketrans(
    dict.fromkeys('"“”„«»', "''") | dict.fromkeys("`‘’‹›", "'") | dict.fromkeys("–—", "--")
)
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=][A-Z0-9].*")
_WRAPPERS = ("ROOT", "TOP", "S1")


@dataclass
class _OpenNode:
    """A constituent whose closing bracket has not been read yet."""

    line: int
    label: str | None = None
    children: list[Node] = field(default_factory=list)
    bare_words: int = 0


def read_trees(path: str | Path) -> list[tuple[str, Node]]:
    """Return each of a file's trees with its text, which is its words joined by spaces."""
    trees = list(_Reader(Path(path)).trees())
    if not trees:
        raise TextFocusError(f"{path} holds no trees. One looks like (S (NP It) (VP works)).")
    return trees


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: list[_OpenNode] = []
        self._text = ""

    def trees(self) -> Iterator[tuple[str, Node]]:
        for line, token in self._tokens():
            if token == "(":
                if self._open and self._open[-1].label is None:
                    self._open[-1].label = ""
                self._open.append(_OpenNode(line))
            elif not self._open:
                raise self._error(line, f"{token[:40]!r} is outside any tree")
            elif token != ")":
                self._add(token)
            elif node := self._close():
                if self._open:
                    self._open[-1].children.append(node)
                else:
                    yield self._text[:-1], node
                    self._text = ""
        if self._open:
            raise self._error(self._open[0].line, "the tree that starts here is never closed")

    def _tokens(self) -> Iterator[tuple[int, str]]:
        source = _read_text(self._path)
        # In most treebanks `\)` is a backslash that ends a word, not an escaped bracket.
        has_escapes = "\\(" in source or source.count(")") > source.count("(")
        pattern = _TOKEN_WITH_ESCAPED_BRACKETS if has_escapes else _TOKEN
        for number, line in enumerate(re.split(r"\r\n?|\n", source), start=1):
            if self._open or not line.lstrip().startswith(("#", "*x*")):
                tokens = map(_stripped, pattern.findall(line))
                yield from ((number, token) for token in tokens if token)

    def _add(self, token: str) -> None:
        bracket = self._open[-1]
        if bracket.label is None:
            bracket.label = token
            return
        bracket.bare_words += 1
        if bracket.label != _TRACE:
            word, start = unescape(token), len(self._text)
            bracket.children.append(Node(_UNTAGGED, start, start + len(word)))
            self._text += word + " "

    def _close(self) -> Node | None:
        """Return the finished constituent, or None if it holds nothing but traces."""
        bracket = self._open.pop()
        if bracket.label is None:
            raise self._error(bracket.line, "a pair of brackets is empty")
        children = bracket.children
        if len(children) == 1 and bracket.bare_words:
            return Node(bracket.label, children[0].start, children[0].end)
        if len(children) == 1 and not bracket.label:
            return children[0]
        return parent_of(bracket.label or _UNTAGGED, children) if children else None

    def _error(self, line: int, problem: str) -> TextFocusError:
        return TextFocusError(
            f"{self._path}, line {line}: {problem}. Balance the brackets, write those in the text "
            "as -LRB- and -RRB-, and start comments with #."
        )


def _stripped(token: str) -> str:
    visible = [index for index, character in enumerate(token) if is_visible(character)]
    return token[visible[0] : visible[-1] + 1] if visible else ""


def _read_text(path: Path) -> str:
    try:
        return to_text(path.read_bytes(), str(path))
    except OSError as error:
        raise TextFocusError(f"cannot read trees from {path}: {error.strerror}.") from error


class _Spelling:
    """A text without what treebanks change: spacing, case, escapes and the shapes of quotes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[Span] = []  # Where each character of the key comes from.
        parts = []
        for unit in _UNIT.finditer(text):
            if is_visible(unit[0][0]):
                decomposed = unicodedata.normalize("NFKD", unescape(unit[0])[-1])
                parts.append(decomposed.casefold().translate(_PLAIN))
                self.spans += [unit.span()] * len(parts[-1])
        self.key = "".join(parts)

    def can_cut(self, position: int) -> bool:
        """Tell whether a sentence may end before `key[position]`: not in the middle of a word."""
        if position == len(self.key):
            return True
        end, start = self.spans[position - 1][1], self.spans[position][0]
        return end < start or (end == start and not self.text[end - 1 : end + 1].isalnum())


class BracketedParser:
    """Finds a text's trees in a file by their words, and moves them onto the text's characters."""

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
        """Cut the key into sentences that have trees, preferring long ones."""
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


def _word_spans(source: str, tree: Node, spans: list[Span]) -> dict[int, Span]:
    """Return each word's span in the text, under its start in the tree's own text."""
    moved, used, previous_end = {}, 0, spans[0][0]
    for word in (node for node in tree.walk() if not node.children):
        first, used = used, used + len(_Spelling(source[word.start : word.end]).key)
        # One character can spell several words, as "…" does ". . .". The first takes it.
        start, end = max(spans[first][0], previous_end), spans[used - 1][1]
        if start < end:
            moved[word.start], previous_end = (start, end), end
    return moved


def _moved(tree: Node, word_spans: dict[int, Span]) -> Node:
    built: dict[int, Node] = {}
    for node in reversed(list(tree.walk())):
        label = _FUNCTION_TAGS.sub("", node.label)
        if children := [built[id(child)] for child in node.children if id(child) in built]:
            built[id(node)] = parent_of(label, children)
        elif not node.children and node.start in word_spans:
            built[id(node)] = Node(label, *word_spans[node.start])
    return built[id(tree)]
