"""The coalition evaluator against this machine's float32 matrix products, timed in turn.

Each family has its base size and random weights, which time does not depend on. The evaluator is
credited with the stock model's FLOPs, so the work that it skips counts for it.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import harness
from textfocus import Classifier
from textfocus.models.classifier import ClassifierSubject
from textfocus.models.products import fast_products, project

FAMILIES = ("distilbert", "bert", "roberta", "xlm-roberta", "electra")
# ELECTRA's default config is its small size.
ELECTRA_BASE = {
    "embedding_size": 768,
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_attention_heads": 12,
}
WIDTH, INNER_WIDTH = 768, 3072
# Tokens, whether absent ones are deleted or masked, and whether the fast paths are on.
WORK = {
    "100 tokens, masking": (100, False, True),
    "100 tokens, deleting": (100, True, True),
    "24 tokens, masking": (24, False, True),
    "500 tokens, masking": (500, False, True),
    "100 tokens, masking, no fast paths": (100, False, False),
}


def product_rates(device: torch.device, rows: int, flops: float) -> dict[str, float]:
    """GFLOP/s for the model's fastest shape: by `torch.mm`, and by the evaluator's kernel."""

    def rate(multiply: Callable[[], torch.Tensor], size: int) -> float:
        def repeat(times: int) -> None:
            for _ in range(times):
                product = multiply()
            product[0, 0].item()  # waits for a GPU

        repeat(2)
        times = max(1, round(flops / size))
        return size * times / harness.clocked(repeat, times)[1] / 1e9

    by_torch, by_kernel = [], []
    for inputs, outputs in ((WIDTH, WIDTH), (WIDTH, INNER_WIDTH), (INNER_WIDTH, WIDTH)):
        layer = torch.nn.Linear(inputs, outputs, device=device).requires_grad_(False)
        hidden, out = (torch.randn(rows, width, device=device) for width in (inputs, outputs))
        size = 2 * rows * inputs * outputs
        by_torch.append(rate(partial(torch.mm, hidden, layer.weight.T, out=out), size))
        with fast_products():
            by_kernel.append(rate(partial(project, layer, hidden), size))
    return {"mm_rate": max(by_torch), "kernel_rate": max(by_kernel)}


def stock_flops(config: Any, lengths: np.ndarray) -> float:
    """The matrix products of the layers and the head."""
    layer = lengths * WIDTH * (4 * WIDTH + 2 * INNER_WIDTH + 2 * lengths)
    return 2.0 * (config.num_hidden_layers * layer + WIDTH * (WIDTH + config.num_labels)).sum()


def base_classifier(family: str, tokenizer: Any) -> Classifier:
    sizes = ELECTRA_BASE if family == "electra" else {}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), pad_token_id=0, **sizes)
    return Classifier(AutoModelForSequenceClassification.from_config(config), tokenizer)


def rounds(
    classifier: Classifier, text: np.ndarray, works: list[str], options: argparse.Namespace
) -> Iterator[dict[str, Any]]:
    random, config = np.random.default_rng(0), classifier.model.config
    for number in range(options.rounds):
        for name in works:
            length, deletes, is_fast = WORK[name]
            subject = ClassifierSubject(
                classifier if is_fast else classifier.without_fast_paths(),
                harness.example_of_ids(classifier, text[: length - 2]),
            )
            count = (
                options.batches * max(1, classifier.runner.batch_tokens // length) * (1 + deletes)
            )
            present = random.random((count, length)) < 0.5
            present[:, [0, -1]] = True
            flops = stock_flops(config, present.sum(1) if deletes else np.full(count, length))
            results, seconds = harness.in_turn(
                number,
                our=partial(subject.evaluate, present, "deleted" if deletes else "mask", "logit"),
                peer=partial(
                    product_rates, classifier.device, classifier.runner.batch_tokens, flops / 60
                ),
            )
            row = {"family": config.model_type, "work": name, "round": number}
            yield row | {"rate": flops / seconds["our_seconds"] / 1e9, **results["peer"]}


def every_round(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The first family does every kind of work, and the others the first kind."""
    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    text = " ".join(pl.read_parquet(harness.sst2_file(options))["sentence"][:30])
    ids = np.array(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
    for family in options.families:
        works = list(WORK)[: None if family == options.families[0] else 1]
        yield from rounds(base_classifier(family, tokenizer), ids, works, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--tokenizer", default=harness.MODEL)
    options = harness.parse_options(__doc__, "evaluator", parser, rounds=5, batches=10)
    table = harness.collect(every_round(options), options.out / "rates.csv")
    for work in table.partition_by("family", "work"):
        rate = work.select(pl.col("rate").mean()).item()
        print(f"{work['family'][0]}, {work['work'][0]}: {rate:.0f} GFLOP/s")
        for ceiling in ("mm_rate", "kernel_rate"):
            print(f"  over {ceiling}: {harness.ratio(work['rate'], work[ceiling])}")
    print("Matrix products, in GFLOP/s:", table.select("mm_rate", "kernel_rate").mean().row(0))


if __name__ == "__main__":
    main()
