"""A constituency tree over character spans: what every parser returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

Span = tuple[int, int]  # the start and the end, in characters


@dataclass(frozen=True)
class Node:
    """The constituent `text[start:end]`. A node without children is a word."""

    label: str
    start: int
    end: int
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, parents first, left to right."""
        # Not recursive: a long sentence can nest deeper than Python's stack.
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))


class Parser(Protocol):
    name: str
    language: str | None  # to show, such as "English". A user's own parser may lack it

    def parse(self, text: str) -> list[Node]:
        """One tree for each sentence, in order.

        Words are not empty and do not overlap, and together they cover every visible
        character. A node runs from its first child's start to its last child's end.
        """
        ...
