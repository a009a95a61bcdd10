"""Fills a mirror with models of the sizes that config/paper.yaml names, for a GPU without the hub.

The classifiers are DistilBERTs that train from random weights, so that a run finds rows that they
get right. The generator keeps its random weights, on which a pass's time does not depend.
"""

import argparse
from pathlib import Path

import polars as pl
import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

import harness
from textfocus.models.trainer import train

GENERATOR = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Each training file, and the models that it stands in for.
CLASSIFIERS = {
    "stanfordnlp/sst2/data/train-00000-of-00001.parquet": [
        harness.MODEL,
        "lvwerra/distilbert-imdb",
        "textattack/distilbert-base-uncased-imdb",
    ],
    "dair-ai/emotion/split/train-00000-of-00001.parquet": [
        "sabre-code/distilbert-base-uncased-finetuned-emotion"
    ],
}


def save_classifier(like: str, file: Path, folders: list[Path]) -> None:
    rows = pl.read_parquet(file)
    texts, labels = rows.select(pl.col(pl.String)).to_series(), rows["label"]
    tokenizer = AutoTokenizer.from_pretrained(like)
    config = AutoConfig.from_pretrained(like, num_labels=labels.n_unique())
    model = AutoModelForSequenceClassification.from_config(config)
    recipe = {"epochs": 3, "batch_size": 256, "learning_rate": 2e-4, "seed": 0}
    with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        train(model.cuda(), tokenizer, texts.to_list(), labels.to_list(), **recipe)
    for folder in folders:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def save_generator(like: str, folder: Path) -> None:
    with torch.device("cuda"):
        AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(like)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(like).save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a mirror with SST-2's and Emotion's files")
    for name, default in (("classifier", harness.MODEL), ("generator", GENERATOR)):
        parser.add_argument(f"--{name}", default=default, help="only its config and tokenizer")
    options = parser.parse_args()
    torch.manual_seed(0)
    for file, names in CLASSIFIERS.items():
        folders = [options.mirror / name for name in names]
        save_classifier(options.classifier, options.mirror / file, folders)
    save_generator(options.generator, options.mirror / GENERATOR)


if __name__ == "__main__":
    main()
