import re

import pytest

from textfocus.text.tree import Node


class PairingParser:
    """A balanced binary tree over the words between spaces, for tests that are not about syntax."""

    name = "pairs"

    def parse(self, text):
        nodes = [Node("W", *word.span()) for word in re.finditer(r"\S+", text)]
        while len(nodes) > 1:
            pairs = (tuple(nodes[index : index + 2]) for index in range(0, len(nodes), 2))
            nodes = [Node("NP", pair[0].start, pair[-1].end, pair) for pair in pairs]
        return nodes


@pytest.fixture(scope="session")
def pairs():
    return PairingParser()
