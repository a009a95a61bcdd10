"""The whole `textfocus audit` of many rows against a tenth of them: time, memory and the page.

The model is a DistilBERT of two small layers, trained for a moment on SST-2. The rows are its
training phrases, joined in pairs so that nearly all differ.
"""

import argparse
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from transformers import AutoTokenizer, DistilBertConfig, DistilBertForSequenceClassification

import harness
from textfocus.data.hub import locate_data
from textfocus.models.trainer import train


def tiny_model(phrases: pl.DataFrame, folder: Path) -> None:
    torch.manual_seed(0)
    sizes = {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 4}
    config = DistilBertConfig(**sizes, id2label={0: "negative", 1: "positive"})
    model, tokenizer = (
        DistilBertForSequenceClassification(config),
        AutoTokenizer.from_pretrained(harness.MODEL),
    )
    texts, labels = phrases["sentence"].to_list(), phrases["label"].to_list()
    train(model, tokenizer, texts, labels, epochs=1, learning_rate=3e-3, batch_size=64, seed=0)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def many_rows(phrases: pl.DataFrame, count: int) -> pl.DataFrame:
    """Two phrases of one label make a row."""
    drawn = phrases[np.random.default_rng(0).integers(phrases.height, size=count)]
    text = pl.col("sentence") + pl.col("sentence").shift(fill_value="").over("label")
    return drawn.select(text=text, label="label")


def audit(model: Path, data: Path, out: Path) -> dict[str, float]:
    """In a process of its own, so that its children's peak is this audit's."""
    command = [sys.executable, "-m", "textfocus", "audit", "--model", model, "--data", data]
    _, seconds = harness.clocked(subprocess.check_call, [*command, "--out", out])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return {"seconds": seconds, "largest_process_gb": peak * unit / 1e9}


def measure(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    file = locate_data(
        "stanfordnlp/sst2", "data/train-00000-of-00001.parquet", None, options.mirror
    )
    phrases, model = pl.read_parquet(file), options.out / "model"
    tiny_model(phrases.head(10_000), model)
    rows = many_rows(phrases, options.rows)
    for count in (options.rows // 10, options.rows):
        data, out = options.out / f"{count}.csv", options.out / str(count)
        rows.head(count).write_csv(data)
        shutil.rmtree(out, ignore_errors=True)
        figures, _ = harness.apart(audit, model, data, out)
        lines = pl.read_csv(out / "tables/predictions.csv").drop_nulls("predicted")["line"]
        assert lines.to_list() == list(range(1, count + 1))
        yield {"rows": count, **figures, "page_mb": (out / "audit.html").stat().st_size / 1e6}


if __name__ == "__main__":
    options = harness.parse_options(__doc__, "audit_scale", rows=100_000)
    table = harness.collect(measure(options), options.out / "scale.csv")
    few, many = table["seconds"]
    print(f"Ten times the rows take {many / few:.1f} times as long.")
