"""Choose the texts to explain and the background set, and parse them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import timed
from textfocus.experiments.phrases.records import TEXTS, dump_trees
from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees
from textfocus.ranking import schemas
from textfocus.ranking.task_models import load_classifier
from textfocus.tasks.model_files import Hardware

# Enough for any background set, whose size then changes nothing here.
_BACKGROUND_CANDIDATES = 1000


def parse_rows(
    rows: Path, model: Path, parser: str, count: int, max_tokens: int | None, output: Path
) -> None:
    """Write the first `count` texts that fit the model with their parses, and others without."""
    texts = schemas.ROWS.read(rows)["text"].to_list()
    chosen = list(islice(_fitting(texts, model, max_tokens), count))
    loaded = load_parser(parser)
    parses = [(dump_trees(trees), seconds) for trees, seconds in timed(map(loaded.parse, chosen))]
    _write(texts, dict(zip(chosen, parses, strict=True)), loaded.name, output)


def read_sentiment_trees(
    file: Path, model: Path, seed: int, count: int, max_tokens: int | None, output: Path
) -> None:
    """Write what `parse_rows` does, for `count` random texts of a file of sentiment trees."""
    trees = dict(read_trees(file))
    if strange := {node.label for tree in trees.values() for node in tree.walk()} - set("01234"):
        raise TextFocusError(
            f"{file} has the label {min(strange)!r}. `grammar.sentiment_trees` needs a sentiment "
            "from 0 to 4 on every node, as in the Stanford Sentiment Treebank."
        )
    texts = sorted(trees, key=lambda text: stable_hash(seed, text))
    chosen = islice(_fitting(texts, model, max_tokens), count)
    _write(texts, {text: (dump_trees([trees[text]]), 0.0) for text in chosen}, file.name, output)


def _fitting(texts: Iterable[str], model: Path, max_tokens: int | None) -> Iterator[str]:
    classifier = load_classifier(model, Hardware.model_validate({"device": "cpu", "threads": 1}))
    most = classifier.tokens.frame.max_text_tokens()
    limit = min(most, max_tokens or most)
    return (t for t in texts if 0 < len(classifier.tokens.encode([t])[0].token_ids) <= limit)


def _write(
    texts: list[str], parses: dict[str, tuple[str, float]], parser: str, output: Path
) -> None:
    background = list(
        islice((t for t in reversed(texts) if t not in parses), _BACKGROUND_CANDIDATES)
    )
    if not parses or not background:
        raise TextFocusError(
            f"of {len(texts)} texts, {len(parses)} are short enough to explain, which leaves "
            f"{len(background)} for a background set. Both need some: raise `grammar.max_tokens`, "
            "or explain fewer texts."
        )
    rows = [(text, *parse) for text, parse in parses.items()]
    rows += [(text, None, None) for text in background]  # type: ignore[misc]
    table = pl.DataFrame(rows, schema=TEXTS.columns, orient="row")
    TEXTS.write(table, output, parser=parser)
