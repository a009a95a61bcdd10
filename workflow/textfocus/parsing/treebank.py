"""Reads files of bracketed trees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from textfocus.core.encodings import to_text
from textfocus.core.errors import TextFocusError
from textfocus.parsing.nested_phrases import parent_of
from textfocus.text.characters import is_visible, unescape
from textfocus.text.tree import Node

# ASCII spaces only: treebanks put no-break spaces inside words such as "8 1/2".
_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)
_TOKEN_WITH_ESCAPED_BRACKETS = re.compile(r"[()]|(?:\\[()\\]|[^\s()])+", re.ASCII)
_TRACE = "-NONE-"
_UNTAGGED = "X"


@dataclass
class _Bracket:
    line: int
    label: str | None = None
    children: list[Node] = field(default_factory=list)
    bare_words: int = 0


def read_trees(path: str | Path) -> list[tuple[str, Node]]:
    """Each tree's text, which is its unescaped words joined by spaces, and the tree over it."""
    trees = list(_Reader(Path(path)).trees())
    if not trees:
        raise TextFocusError(f"{path} holds no trees. One looks like (S (NP It) (VP works)).")
    return trees


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: list[_Bracket] = []
        self._text = ""

    def trees(self) -> Iterator[tuple[str, Node]]:
        for line, token in self._tokens():
            if token == "(":
                if self._open and self._open[-1].label is None:
                    self._open[-1].label = ""
                self._open.append(_Bracket(line))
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
        """The finished constituent, or None if it holds nothing but traces."""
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
