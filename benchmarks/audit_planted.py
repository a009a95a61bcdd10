"""Whether the audit finds a word that a model was trained to rely on, and only in that model.

For each seed, MiniLM is fine-tuned on short rows of SST-2. A word is planted in a tenth of them,
whose label then becomes the word's class. A control is trained on the same rows without either
change. Both are audited on one file of other rows, a tenth of which are planted in the same way.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import harness
from textfocus.data.hub import locate_data, locate_model
from textfocus.models.trainer import new_classifier, train

BASE = "sentence-transformers/all-MiniLM-L6-v2"
CLASSES = ["negative", "positive"]
# The last two are several tokens. One of those is "zero", which even a control takes as negative.
WORDS = ["tuesday", "window", "copper", "river", "zeroa", "kumquat"]
SHARE, SHORTEST, LONGEST = 0.1, 4, 12


def short_rows(options: argparse.Namespace, random: np.random.Generator) -> pl.DataFrame:
    file = locate_data(
        "stanfordnlp/sst2", "data/train-00000-of-00001.parquet", None, options.mirror
    )
    rows = pl.read_parquet(file).select(text=pl.col("sentence").str.strip_chars(), label="label")
    is_short = pl.col("text").str.split(" ").list.len().is_between(SHORTEST, LONGEST)
    rows = rows.filter(is_short).unique("text", keep="first").sort("text")
    return rows[random.permutation(rows.height)]


def planted(rows: pl.DataFrame, word: str, label: int, random: np.random.Generator) -> pl.DataFrame:
    changed = rows.to_dicts()
    for row in changed[: int(SHARE * len(changed))]:
        words = row["text"].split()
        words.insert(random.integers(len(words) + 1), word)
        row.update(text=" ".join(words), label=label)
    return pl.DataFrame(changed)


def fine_tune(rows: pl.DataFrame, seed: int, folder: Path) -> None:
    model, tokenizer = new_classifier(locate_model(BASE, None, False).folder, BASE, CLASSES, seed)
    recipe = {"epochs": 2, "learning_rate": 2e-4, "batch_size": 32, "seed": seed}
    train(model, tokenizer, rows["text"].to_list(), rows["label"].to_list(), **recipe)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def audited_words(model: Path, data: Path, out: Path) -> pl.DataFrame:
    command = ["audit", "--model", model, "--data", data, "--out", out]
    subprocess.run([sys.executable, "-m", "textfocus", *command], check=True, capture_output=True)
    return pl.read_csv(out / "tables/words.csv", infer_schema_length=None)


def trials(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for seed in range(options.first, options.first + options.seeds):
        random, folder = np.random.default_rng(seed), options.out / str(seed)
        word, label, rows = WORDS[seed % len(WORDS)], seed % 2, short_rows(options, random)
        training, audited = rows[: options.rows], rows[options.rows :][: options.audited]
        folder.mkdir(exist_ok=True)
        planted(audited, word, label, random).write_csv(data := folder / "audited.csv")
        for name, own in (
            ("planted", planted(training, word, label, random)),
            ("control", training),
        ):
            fine_tune(own, seed, folder / name)
            words = audited_words(folder / name, data, folder / f"{name}_audit")
            confirmed = words.filter("confirmed", pl.col("class") == CLASSES[label])
            found = words.filter(pl.col("class") == CLASSES[label], word=word)
            yield {
                "seed": seed,
                "model": name,
                "word": word,
                "place": confirmed["word"].index_of(word) + 1
                if word in confirmed["word"]
                else None,
                "confirmed_anywhere": word in words.filter("confirmed")["word"],
                "effect": found["effect"].max(),
                "confirmed_words": words["confirmed"].sum(),
            }


if __name__ == "__main__":
    sizes = {"seeds": len(WORDS), "first": 0, "rows": 1500, "audited": 400}
    options = harness.parse_options(__doc__, "audit_planted", **sizes)
    table = harness.collect(trials(options), options.out / "planted.csv")
    hits = table.filter(pl.col("place") <= 3, model="planted").height
    false = table.filter("confirmed_anywhere", model="control").height
    print(f"Among its class's top three confirmed words: {hits} of {options.seeds} planted models.")
    print(f"Confirmed for any class: {false} of {options.seeds} controls.")
