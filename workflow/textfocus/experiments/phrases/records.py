"""The files between the phrase experiments' stages, and the parse trees within them."""

import json
from collections.abc import Sequence

import polars as pl

from textfocus.core.store import Schema
from textfocus.text.tree import Node

# A text without trees is a candidate for the background set.
TEXTS = Schema("texts", {"text": pl.String, "trees": pl.String, "seconds": pl.Float64})
EXPLANATIONS = Schema(
    "explanations",
    {
        "tokens": pl.Int32,
        "words": pl.Int32,
        "seconds": pl.Float64,
        "model_calls": pl.Int64,
        "explanation": pl.String,
    },
)


def dump_trees(trees: Sequence[Node]) -> str:
    """Return the nodes as a flat JSON list, since a deep tree would overflow a recursive reader."""
    nodes = (node for tree in trees for node in tree.walk())
    return json.dumps([(node.label, node.start, node.end, len(node.children)) for node in nodes])


def load_trees(record: str) -> list[Node]:
    built: list[Node] = []
    for label, start, end, children in reversed(json.loads(record)):
        built.append(Node(label, start, end, tuple(built.pop() for _ in range(children))))
    return built[::-1]
