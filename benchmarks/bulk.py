"""Full DeepLIFT on a whole file, against the stock model's forward pass, shap and Captum."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import shap
import torch
from captum.attr import LayerIntegratedGradients

import harness
import textfocus
from textfocus import Classifier

BATCH_SIZES = (16, 32, 64, 128, 1024)


def sorted_batches(classifier: Classifier, texts: list[str], size: int) -> list[Any]:
    tokenizer = classifier.tokenizer
    by_length = sorted(texts, key=lambda text: len(tokenizer(text)["input_ids"]))
    parts = (by_length[first : first + size] for first in range(0, len(texts), size))
    return [
        tokenizer(part, padding=True, return_tensors="pt").to(classifier.device) for part in parts
    ]


@torch.inference_mode()
def stock_forward(classifier: Classifier, batches: list[Any]) -> list[torch.Tensor]:
    return [classifier.model(**batch).logits.cpu() for batch in batches]


def full_deeplift(classifier: Classifier, texts: list[str]) -> list[list[float]]:
    return textfocus.attribute(classifier, texts, "deeplift_full")["values"].to_list()


def with_shap(classifier: Classifier, texts: list[str]) -> None:
    """Its defaults, on a batched function: a transformers pipeline would be far slower."""

    def logits(batch: np.ndarray) -> np.ndarray:
        encoded = classifier.tokenizer(list(batch), padding=True, return_tensors="pt")
        return stock_forward(classifier, [encoded.to(classifier.device)])[0].numpy()

    shap.Explainer(logits, classifier.tokenizer)(texts, batch_size=64, silent=True)


def with_captum(classifier: Classifier, texts: list[str]) -> None:
    """Its default of 50 steps, in one batch, for one class."""
    model = classifier.model
    explainer = LayerIntegratedGradients(
        lambda ids: model(ids).logits, model.get_input_embeddings()
    )
    for text in texts:
        ids = classifier.tokenizer(text, return_tensors="pt")["input_ids"].to(classifier.device)
        baseline = ids.clone()
        baseline[:, 1:-1] = classifier.tokenizer.unk_token_id
        explainer.attribute(ids, baseline, target=1).cpu()


def rounds(classifier: Classifier, texts: list[str], count: int) -> Iterator[dict[str, Any]]:
    # On a CPU, the first texts are enough to choose a batch size.
    trial = texts if classifier.device.type == "cuda" else texts[:256]
    batches = {size: sorted_batches(classifier, trial, size) for size in BATCH_SIZES}
    size = harness.fastest(lambda size: stock_forward(classifier, batches[size]), BATCH_SIZES)
    stock = partial(stock_forward, classifier, sorted_batches(classifier, texts, size))
    full_deeplift(classifier, trial)
    for number in range(count):
        ours = partial(full_deeplift, classifier, texts)
        yield {"round": number, **harness.in_turn(number, our=ours, stock=stock)[1]}


def others(classifier: Classifier, texts: list[str], count: int) -> Iterator[dict[str, Any]]:
    """The slow ones run on the first `count` texts."""
    plain = classifier.without_fast_paths()
    work: dict[str, tuple[Callable[[list[str]], Any], list[str]]] = {
        "explain, both classes": (partial(textfocus.explain, classifier), texts),
        "one at a time": (
            lambda some: [full_deeplift(plain, [t])[0] for t in some],
            texts[: 10 * count],
        ),
        "Captum's Integrated Gradients": (partial(with_captum, classifier), texts[:count]),
        "shap's text explainer": (partial(with_shap, classifier), texts[:count]),
    }
    for name, (explain, some) in work.items():
        explain(["A warm-up."])
        found, seconds = harness.clocked(explain, some)
        row = {"work": name, "texts": len(some), "seconds_a_text": seconds / len(some)}
        if name == "one at a time":
            pairs = zip(full_deeplift(classifier, some), found, strict=True)
            row["largest_distance"] = max(harness.distance(*map(np.array, pair)) for pair in pairs)
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=harness.MODEL)
    options = harness.parse_options(__doc__, "bulk", parser, rounds=3, texts=10)
    classifier = Classifier.load(options.model)
    texts = pl.read_parquet(harness.sst2_file(options))["sentence"].to_list()
    table = harness.collect(rounds(classifier, texts, options.rounds), options.out / "rounds.csv")
    print(
        "Ours over the stock forward pass:",
        harness.ratio(table["our_seconds"], table["stock_seconds"]),
    )
    harness.collect(others(classifier, texts, options.texts), options.out / "others.csv")


if __name__ == "__main__":
    main()
