"""PartitionSHAP: shap's Owen values over the binary tree that its text masker builds of words."""

from collections.abc import Iterator, Sequence

import numpy as np
import shap

from textfocus.core.seeds import numpy_seed
from textfocus.methods.attribution import Attribution
from textfocus.methods.game import Game
from textfocus.methods.groups import word_players
from textfocus.methods.options import PartitionShapSettings
from textfocus.models.base import Subject
from textfocus.text.tree import Node
from textfocus.text.words import plain_words

# shap's default of 5 would leave the model's batches nearly empty.
_BATCH_SIZE = 32


def partition_shap(
    subjects: Sequence[Subject], settings: PartitionShapSettings
) -> Iterator[Attribution]:
    for subject in subjects:
        game = Game(subject, settings.output, settings.baseline, word_players(subject.example))
        yield game.attribution(game.of_targets(_values(game, settings.calls)))


def masker_trees(text: str) -> list[Node]:
    """Return the tree that this method follows, as a parser would give it."""
    nodes = plain_words(text)
    for left, right in _merges([text[node.start : node.end] for node in nodes]):
        parts = sorted((nodes[left], nodes[right]), key=lambda node: node.start)
        nodes.append(Node("", parts[0].start, parts[1].end, tuple(parts)))
    return nodes[-1:]


def _values(game: Game, calls: int) -> np.ndarray:
    """Return players × classes."""
    if game.size == 1:  # too few for shap to cluster
        return -np.diff(game.ends(), axis=0)
    whole = np.ones((1, game.size))
    masker = shap.maskers.Partition(0 * whole, clustering=_linkage(game))
    explainer = shap.PartitionExplainer(lambda rows: game(rows > 0), masker)
    with numpy_seed(game.subject.example.seed):  # it breaks ties by lot
        found = explainer(whole, max_evals=calls, batch_size=_BATCH_SIZE, silent=True)
    return found.values.reshape(game.size, -1)


def _merges(words: Sequence[str]) -> np.ndarray:
    """Return the two nodes that each step of shap's clustering joins."""
    if len(words) < 2:
        return np.empty((0, 2), dtype=int)
    lines = "\n".join(" ".join(word.split()) or "_" for word in words)
    return shap.maskers.Text("\n").clustering(lines)[:, :2].astype(int)


def _linkage(game: Game) -> np.ndarray:
    """Return scipy's linkage matrix of each text's tree, with a balanced tree above those."""
    example, sizes, rows, roots = game.subject.example, [1] * game.size, [], []

    def merge(left: int, right: int) -> int:
        sizes.append(sizes[left] + sizes[right])
        rows.append([left, right, sizes[-1], sizes[-1]])
        return len(sizes) - 1

    for segment in range(example.segments.max() + 1):
        nodes = np.unique(game.players[example.segments == segment]).tolist()
        spans = (example.offsets[game.players == player] for player in nodes)
        for left, right in _merges([example.text[span.min() : span.max()] for span in spans]):
            nodes.append(merge(nodes[left], nodes[right]))
        roots.append(nodes[-1])
    while len(roots) > 1:
        roots.append(merge(roots.pop(0), roots.pop(0)))
    return np.array(rows, dtype=float)
