"""Train a small model on rows with a planted shortcut, and test that it learned it."""

from pathlib import Path

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.experiments.shortcuts import ShortcutsSettings
from textfocus.experiments.shortcuts.planted_rows import CANDIDATES, Labelled, mix, plant
from textfocus.models.tokens import Tokens
from textfocus.ranking import schemas
from textfocus.ranking.task_models import Trainer
from textfocus.tasks.classification.mosaics import single_texts
from textfocus.tasks.model_files import Hardware

_TESTED, _MOST_TOKENS, _BATCH_SIZE = 200, 64, 32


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
    """The `examples` are the held-out planted texts that the new model gets right."""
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
