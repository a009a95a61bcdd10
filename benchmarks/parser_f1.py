"""Bracket F1 of a parser against a treebank. docs/evidence.md has its results.

The parser gets the treebank's unescaped words joined by spaces, and does its own tokenising,
tagging and sentence splitting. A phrase is the run of the treebank's words that start inside it,
without those tagged as punctuation. Runs of one word are not counted, a unary chain counts once,
and counts are pooled over the sentences.

python benchmarks/parser_f1.py PARSER TREEBANK
"""

import argparse
import time
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path

from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees
from textfocus.text.tree import Node, Parser

_PUNCTUATION_TAGS = {",", ":", ".", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"}


def bracket_f1(parser: Parser, treebank: list[tuple[str, Node]], whole: bool = False) -> float:
    """Unlabelled F1 in percent, pooled over sentences. `whole` counts the whole-sentence span."""
    matched = total = 0
    for text, reference in treebank:
        starts = [word.start for word in reference.walk() if _is_scored_word(word)]
        expected = _spans([reference], starts, whole)
        found = _spans(parser.parse(text), starts, whole)
        matched += 2 * len(expected & found)
        total += len(expected) + len(found)
    return 100 * matched / total


def _is_scored_word(node: Node) -> bool:
    return not node.children and node.label not in _PUNCTUATION_TAGS


def _spans(trees: Iterable[Node], starts: list[int], whole: bool) -> set[tuple[int, int]]:
    """The distinct runs of two or more of the treebank's words that start inside a phrase."""
    spans = {
        (bisect_left(starts, node.start), bisect_left(starts, node.end))
        for tree in trees
        for node in tree.walk()
        if node.children
    }
    if not whole:
        spans.discard((0, len(starts)))
    return {(first, stop) for first, stop in spans if stop - first > 1}


def _main() -> None:
    command = argparse.ArgumentParser(description="Measure a parser's unlabelled bracket F1.")
    command.add_argument("parser", help="spacy, benepar or a benepar model folder")
    command.add_argument("treebank", type=Path)
    arguments = command.parse_args()
    parser, treebank = load_parser(arguments.parser), read_trees(arguments.treebank)
    started = time.perf_counter()
    strict = bracket_f1(parser, treebank)
    milliseconds = 1000 * (time.perf_counter() - started) / len(treebank)
    print(f"{parser.name}: {len(treebank)} sentences, {milliseconds:.0f} ms each")
    print(f"F1 without the whole-sentence span: {strict:.1f}")
    print(f"F1 with it: {bracket_f1(parser, treebank, whole=True):.1f}")


if __name__ == "__main__":
    _main()
