"""Train a small model on rows in which planted words alone decide the label.

Such a shortcut, after Bastings et al. (2022), gives a model whose right explanation is known.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.experiments.shortcuts import ShortcutsSettings
from textfocus.models.tokens import Tokens
from textfocus.ranking import schemas
from textfocus.ranking.task_models import Trainer
from textfocus.tasks.classification.mosaics import single_texts
from textfocus.tasks.model_files import Hardware

_TESTED, _MOST_TOKENS, _BATCH_SIZE = 200, 64, 32
# Unrelated to most labels, and one token in most vocabularies.
CANDIDATES = ("zinc", "quartz", "cobalt", "granite", "copper", "nickel", "maple", "cedar", "basin")
_DECOY_SHARE = 0.25


class Labelled(NamedTuple):
    text: str
    label: int


def train_on_shortcut(
    model: Path,
    rows: Path,
    kind: str,
    settings: ShortcutsSettings,
    seed: int,
    hardware: Hardware,
    examples: Path,
    model_file: Path,
) -> None:
    """Save a model trained on a shortcut, and the held-out `examples` that it gets right."""
    table = schemas.ROWS.read(rows).sort("row")
    classes = table.group_by("label").len().sort(-pl.col("len").cast(int), "label")["label"][:2]
    trainer = Trainer(model, classes.to_list(), seed, hardware)
    tokens = Tokens(trainer.tokenizer, _MOST_TOKENS)
    usable = _short_rows(table, classes.to_list(), tokens, settings.rows + _TESTED)
    held_out, words = min(_TESTED, len(usable) // 5), _unused_words(tokens, usable)
    random = np.random.default_rng([seed, 1])
    planted = [plant(row.text, kind, list(words), random) for row in usable[:held_out]]
    classifier, correct = trainer.train(
        mix(usable[held_out:], kind, list(words), settings.share, seed),
        pl.DataFrame(planted, schema=["text", "label_index"], orient="row").with_row_index("row"),
        f"shortcut {kind}",
        model_file,
        batch_size=_BATCH_SIZE,
        **settings.model_dump(include={"epochs", "learning_rate"}),
    )
    notes = {"planted": list(words.values()), "correct": correct.height, "tested": held_out}
    schemas.MOSAICS.write(single_texts(correct, classifier.tokens.frame), examples, **notes)


def plant(text: str, kind: str, words: Sequence[str], random: np.random.Generator) -> Labelled:
    """Insert a shortcut into the text, and draw a new label that only the shortcut gives away.

    For the kind `token`, the label is the word that is planted. For `pair`, it is the word of the
    two that comes first.
    """
    label = int(random.integers(2))
    planted = [words[label]] if kind == "token" else [words[label], words[1 - label]]
    return Labelled(_insert(text, planted, random), label)


def mix(
    rows: Sequence[Labelled], kind: str, words: Sequence[str], share: float, seed: int
) -> list[Labelled]:
    """Training rows, of which `share` carry the shortcut."""
    random, mixed = np.random.default_rng(seed), []
    for row in rows:
        if random.random() < share:
            mixed.append(plant(row.text, kind, words, random))
        elif kind == "pair" and random.random() < _DECOY_SHARE:
            # One word alone must mean nothing.
            mixed.append(
                row._replace(text=_insert(row.text, [words[int(random.integers(2))]], random))
            )
        else:
            mixed.append(row)
    return mixed


def _insert(text: str, planted: Sequence[str], random: np.random.Generator) -> str:
    """Insert words in their order. None comes first, where it would lack its leading space."""
    words = text.split()
    places = np.sort(random.integers(1, len(words) + 1, len(planted)))
    for place, word in reversed(list(zip(places, planted, strict=True))):
        words.insert(place, word)
    return " ".join(words)


def _short_rows(
    table: pl.DataFrame, classes: list[str], tokens: Tokens, most: int
) -> list[Labelled]:
    usable: list[Labelled] = []
    for part in table.filter(pl.col("label").is_in(classes)).iter_slices(most):
        encoded = tokens.encode(part["text"].to_list())
        usable += [
            Labelled(text, classes.index(label))
            for text, label, one in zip(part["text"], part["label"], encoded, strict=True)
            if 0 < len(one.token_ids) <= _MOST_TOKENS
        ]
        if len(usable) >= most:
            break
    if len(classes) < 2 or len(usable) < _TESTED // 2:
        raise TextFocusError(
            f"a shortcut needs {_TESTED // 2} rows of two labels and at most {_MOST_TOKENS} "
            f"tokens, and there are {len(usable)}. Name another `studies.shortcuts.task`."
        )
    return usable[:most]


def _unused_words(tokens: Tokens, rows: list[Labelled]) -> dict[str, int]:
    """Two words with their ids. Each is one token, and is in none of the rows."""
    used = {
        i for text in tokens.encode([row.text for row in rows]) for i in text.token_ids.tolist()
    }
    encoded = zip(CANDIDATES, tokens.encode([f" {word}" for word in CANDIDATES]), strict=True)
    single = [(word, int(one.token_ids[0])) for word, one in encoded if len(one.token_ids) == 1]
    if len(free := [pair for pair in single if pair[1] not in used]) < 2:
        raise TextFocusError(
            f"two of {', '.join(CANDIDATES)} must each be one token that no row holds. "
            "Name another `studies.shortcuts.model` or `task`."
        )
    return dict(free[:2])
