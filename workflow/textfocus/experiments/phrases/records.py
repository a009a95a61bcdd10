"""Trees and explanations as JSON, for the files between stages."""

import json
from collections.abc import Sequence
from dataclasses import fields

from textfocus.explanations.explanation import Explanation
from textfocus.parsing.tree import Node

_FIELDS = {field.name: field.name.lstrip("_") for field in fields(Explanation)}


def dump_explanation(explanation: Explanation) -> str:
    return json.dumps({key: getattr(explanation, name) for name, key in _FIELDS.items()})


def load_explanation(record: str) -> Explanation:
    stored = json.loads(record)
    return Explanation(**{name: stored[key] for name, key in _FIELDS.items()})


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
