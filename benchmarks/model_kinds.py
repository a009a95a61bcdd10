"""`explain` on real models of other kinds: pairs, a multi-label head, TF-IDF, and long texts."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import harness
import textfocus
from textfocus.data.hub import locate_data

PAIR_MODELS = ("cross-encoder/nli-MiniLM2-L6-H768", "cross-encoder/ms-marco-MiniLM-L6-v2")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EMOTIONS = ["sadness", "joy", "love", "anger", "fear", "surprise"]


def read(options: argparse.Namespace, dataset: str, file: str) -> pl.DataFrame:
    return pl.read_parquet(
        locate_data(dataset, f"{file}-00000-of-00001.parquet", None, options.mirror)
    )


def errors(explanations: list[textfocus.Explanation], stock: np.ndarray) -> dict[str, Any]:
    """The worst gaps over all inputs and classes. `stock` is inputs × classes."""
    each = [[one.for_class(name) for name in one.classes] for one in explanations]
    outputs = np.array([[one.output for one in row] for row in each])
    gaps = [
        sum(word.value for word in one.levels[0]) - one.output + one.baseline_output
        for row in each
        for one in row
    ]
    return {
        "inputs": len(each),
        "output_error": float(np.abs(outputs - stock).max()),
        "sum_error": float(np.abs(gaps).max()),
    }


@torch.no_grad()
def stock_logits(model: Any, tokenizer: Any, *columns: list[str]) -> np.ndarray:
    return model.eval()(**tokenizer(*columns, padding=True, return_tensors="pt")).logits.numpy()


def pairs(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    rows = pl.read_csv(options.pairs, separator="\t", n_rows=options.inputs)[
        "sentence1", "sentence2"
    ]
    for name in PAIR_MODELS:
        parts = (
            AutoModelForSequenceClassification.from_pretrained(name),
            AutoTokenizer.from_pretrained(name),
        )
        stock = stock_logits(*parts, *(column.to_list() for column in rows))
        yield {"model": name, **errors(textfocus.explain(parts, rows.rows()), stock)}


def two_emotions(options: argparse.Namespace, split: str, count: int) -> tuple[list[str], Any]:
    """Each text joins two rows of Emotion, and has the labels of both."""
    rows = read(options, "dair-ai/emotion", f"split/{split}")[: 2 * count]
    texts = [". ".join(rows["text"][i : i + 2]) for i in range(0, rows.height, 2)]
    return texts, torch.eye(len(EMOTIONS))[rows["label"].to_list()].view(count, 2, -1).amax(1)


def fine_tune(options: argparse.Namespace, folder: Path) -> None:
    torch.manual_seed(0)
    head = {"id2label": dict(enumerate(EMOTIONS)), "problem_type": "multi_label_classification"}
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, **head).train()
    tokenizer, optimiser = (
        AutoTokenizer.from_pretrained(ENCODER),
        torch.optim.AdamW(model.parameters(), 2e-4),
    )
    texts, labels = two_emotions(options, "train", options.rows)
    for start in range(0, len(texts), 16):
        batch = tokenizer(texts[start : start + 16], padding=True, return_tensors="pt")
        model(**batch, labels=labels[start : start + 16]).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    for part in (model, tokenizer):
        part.save_pretrained(folder)


def multi_label(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    if not (folder := options.out / "multi-label").exists():
        fine_tune(options, folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    texts, labels = two_emotions(options, "validation", options.inputs)
    stock = stock_logits(model, AutoTokenizer.from_pretrained(folder), texts)
    found = textfocus.explain(folder, texts)
    right = float(((stock > 0) == labels.numpy()).mean())
    yield {"model": "MiniLM, multi-label", **errors(found, stock), "labels_right": right}


def tf_idf(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    rows = read(options, "stanfordnlp/sst2", "data/train")
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
        rows["sentence"], rows["label"]
    )
    texts = read(options, "stanfordnlp/sst2", "data/validation")["sentence"][
        : options.inputs
    ].to_list()
    stock = np.outer(model.decision_function(texts), [-1, 1])
    found = textfocus.explain(model, texts, "kernel_shap", budget=300)
    yield {"model": "TF-IDF logistic regression", **errors(found, stock)}


def long_text(text: str, tokens: int) -> float:
    classifier = textfocus.Classifier.load(harness.MODEL)
    offsets = classifier.tokenizer(text, return_offsets_mapping=True, verbose=False).offset_mapping
    textfocus.explain(classifier, "A short text, to warm up.")
    return harness.clocked(
        lambda: textfocus.explain(classifier, text[: offsets[tokens][1]], windows=True)
    )[1]


def long_texts(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    text = "\n\n".join(read(options, "stanfordnlp/imdb", "plain_text/test")["text"].sort()[:100])
    for tokens in (1000, 10_000, 1000):
        seconds, peak = harness.apart(long_text, text, tokens)
        yield {"model": harness.MODEL, "tokens": tokens, "seconds": seconds, "peak_gb": peak}


PARTS = {"pairs": pairs, "multi_label": multi_label, "tf_idf": tf_idf, "long_texts": long_texts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(PARTS))
    parser.add_argument("--pairs", help="a TSV file of SNLI, with sentence1 and sentence2")
    options = harness.parse_options(__doc__, "model_kinds", parser, inputs=50, rows=4000)
    for name in options.parts:
        harness.collect(PARTS[name](options), options.out / f"{name}.csv")


if __name__ == "__main__":
    main()
