"""Constituency trees over a text's characters, which every parser returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Span = tuple[int, int]  # the start and the end, in characters


@dataclass(frozen=True)
class Node:
    """The constituent `text[start:end]`. A node without children is a word."""

    label: str
    start: int
    end: int
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, parents first, left to right."""
        # Not recursive: a long sentence can nest deeper than Python's stack.
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))


class Parser(Protocol):
    """Finds the phrases of a text. A user's own object with these members is a parser too."""

    name: str
    language: str | None  # to show, such as "English". A user's own parser may lack it

    def parse(self, text: str) -> list[Node]:
        """Return one tree for each sentence, in order.

        Words are not empty and do not overlap, and together they cover every visible
        character. A node runs from its first child's start to its last child's end.
        """
        ...


class Bracket(NamedTuple):
    """A labelled run of a sentence's words, from index `first` to index `last`, both included."""

    label: str
    first: int
    last: int


def parent_of(label: str, children: Sequence[Node]) -> Node:
    """Return a node that runs from its first child's start to its last child's end."""
    return Node(label, children[0].start, children[-1].end, tuple(children))


def nest(words: Sequence[Node], brackets: Iterable[Bracket]) -> Node:
    """Build one tree over all the words, with a node for each bracket.

    A bracket that crosses a shorter one is dropped. Of two over the same words, the later is
    the parent. If no bracket spans the sentence, an S does.
    """
    # The largest nodes so far, each under its first word's index, with its last word's index.
    tops = {index: (word, index) for index, word in enumerate(words)}
    for bracket in sorted(brackets, key=lambda bracket: bracket.last - bracket.first):
        _merge(tops, bracket)
    if len(tops) > 1:
        _merge(tops, Bracket("S", 0, len(words) - 1))
    return tops[0][0]


def _merge(tops: dict[int, tuple[Node, int]], bracket: Bracket) -> None:
    firsts, position = [], bracket.first
    while position <= bracket.last and position in tops:
        firsts.append(position)
        position = tops[position][1] + 1
    if firsts and position == bracket.last + 1:
        children = [tops.pop(first)[0] for first in firsts]
        tops[bracket.first] = (parent_of(bracket.label, children), bracket.last)
