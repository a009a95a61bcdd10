"""Trees as JSON, for the files between stages."""

import json
from collections.abc import Sequence

from textfocus.parsing.tree import Node


def dump_trees(trees: Sequence[Node]) -> str:
    """Flat, parents first, since a deep tree would overflow a recursive reader."""
    nodes = (node for tree in trees for node in tree.walk())
    return json.dumps([(node.label, node.start, node.end, len(node.children)) for node in nodes])


def load_trees(record: str) -> list[Node]:
    built: list[Node] = []
    for label, start, end, children in reversed(json.loads(record)):
        built.append(Node(label, start, end, tuple(built.pop() for _ in range(children))))
    return built[::-1]


class StoredParser:
    """Gives back the trees that an earlier stage made."""

    name = "stored trees"

    def __init__(self, records: dict[str, str]):
        self._records = records

    def parse(self, text: str) -> list[Node]:
        return load_trees(self._records[text])
