"""Train a small model on rows with a planted shortcut, and test that it learned it."""

from pathlib import Path

import numpy as np
import polars as pl
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_json
from textfocus.core.progress import log
from textfocus.data.hub import locate_model
from textfocus.experiments.studies.options import Shortcuts
from textfocus.experiments.studies.shortcuts import CANDIDATES, Labelled, mix, plant
from textfocus.models.tokens import Tokens
from textfocus.models.training import new_classifier
from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.training import train_and_save
from textfocus.ranking import schemas
from textfocus.ranking.mosaics import single_texts
from textfocus.ranking.pools import IS_CORRECT, classify

_TESTED, _MOST_TOKENS, _BATCH_SIZE = 200, 64, 32


def train_on_shortcut(
    base: Path,
    rows: Path,
    kind: str,
    settings: Shortcuts,
    seed: int,
    hardware: Hardware,
    threads: int,
    folder: Path,
    examples: Path,
    output: Path,
) -> None:
    torch.set_num_threads(threads)
    card, table = read_json(base), schemas.ROWS.read(rows).sort("row")
    classes = table.group_by("label").len().sort(-pl.col("len").cast(int), "label")["label"][:2]
    source = locate_model(card["source"], card.get("commit"), False).folder
    model, tokenizer = new_classifier(source, card["name"], classes.to_list(), seed)
    tokens = Tokens(tokenizer, _MOST_TOKENS)
    usable = _short_rows(table, classes.to_list(), tokens, settings.rows + _TESTED)
    held_out = min(_TESTED, len(usable) // 5)
    words = _unused_words(tokens, usable)
    classifier = train_and_save(
        (model, tokenizer),
        mix(usable[held_out:], kind, list(words), settings.share, seed),
        hardware,
        folder,
        batch_size=_BATCH_SIZE,
        seed=seed,
        **settings.model_dump(include={"epochs", "learning_rate"}),
    )
    random = np.random.default_rng([seed, 1])
    planted = [plant(row.text, kind, list(words), random) for row in usable[:held_out]]
    tested = pl.DataFrame(planted, schema=["text", "label_index"], orient="row")
    correct = classify(classifier, tested.with_row_index("row")).filter(IS_CORRECT)
    log.info("shortcut %s: right on %d of %d planted texts", kind, correct.height, held_out)
    notes = {"planted": list(words.values()), "correct": correct.height, "tested": held_out}
    schemas.MOSAICS.write(single_texts(correct, classifier.tokens.frame), examples, **notes)
    write_json(output, {"name": card["name"], "source": str(folder), "trust_remote_code": False})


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
