"""The coalition evaluator against this machine's float32 matrix products, timed in turn.

The evaluator is credited with the stock model's FLOPs, so the work that it skips counts for it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import torch

import harness
from textfocus import Classifier
from textfocus.models.tokenized import TokenSubject

# The model's own products for a batch, and a large square one.
SHAPES = ((1024, 768, 768), (1024, 768, 3072), (1024, 3072, 768), (2048, 2048, 2048))
# Tokens, whether absent ones are deleted or masked, and whether the fast paths are on.
WORK = {
    "sentence, masking": (24, False, True),
    "mosaic, masking": (100, False, True),
    "mosaic, deleting": (100, True, True),
    "512 tokens, masking": (512, False, True),
    "mosaic, masking, no fast paths": (100, False, False),
}


def product_rate(device: torch.device, flops: float) -> float:
    """GFLOP/s of the fastest shape, each run for about so many FLOPs into a kept result."""

    def multiply(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, times: int) -> None:
        for _ in range(times):
            torch.mm(a, b, out=out)
        out[0, 0].item()  # waits for a GPU

    rates = []
    for m, k, n in SHAPES:
        matrices = [torch.randn(shape, device=device) for shape in ((m, k), (k, n), (m, n))]
        times = max(1, round(flops / (2 * m * k * n)))
        rates.append(2 * m * k * n * times / harness.clocked(multiply, *matrices, times)[1])
    return max(rates) / 1e9


def stock_flops(config: Any, lengths: np.ndarray) -> float:
    """The matrix products of DistilBERT's layers and head."""
    width = config.dim
    layer = lengths * width * (4 * width + 2 * config.hidden_dim + 2 * lengths)
    return 2.0 * (config.n_layers * layer + width * (width + config.num_labels)).sum()


def rounds(classifier: Classifier, text: np.ndarray, count: int) -> Iterator[dict[str, Any]]:
    random = np.random.default_rng(0)
    for number in range(count):
        for name, (length, deletes, is_fast) in WORK.items():
            subject = TokenSubject(
                classifier._changed(_uses_fast_paths=is_fast),
                harness.example_of_ids(classifier, text[: length - 2]),
            )
            present = (
                random.random((6 * classifier.batch_size(length) * (1 + deletes), length)) < 0.5
            )
            present[:, [0, -1]] = True
            lengths = present.sum(1) if deletes else np.full(len(present), length)
            flops = stock_flops(classifier.model.config, lengths)
            results, seconds = harness.in_turn(
                number,
                our=partial(subject.evaluate, present, "deleted" if deletes else "mask", "logit"),
                peer=partial(product_rate, classifier.device, flops / len(SHAPES) / 2),
            )
            rate = flops / seconds["our_seconds"] / 1e9
            yield {"work": name, "round": number, "rate": rate, "product_rate": results["peer"]}


def main() -> None:
    options = harness.parse_options(__doc__, "evaluator", rounds=7, mosaics=10)
    classifier = Classifier.load(harness.MODEL)
    text = np.concatenate(harness.sst2_mosaics(classifier, options)["token_ids"].to_list())
    table = harness.collect(rounds(classifier, text, options.rounds), options.out / "rates.csv")
    for work in table.partition_by("work"):
        rate = work.select(pl.col("rate").mean()).item()
        share = harness.ratio(work["rate"], work["product_rate"])
        print(f"{work['work'][0]}: {rate:.0f} GFLOP/s, a share of {share}")
    print(f"Matrix products: {table['product_rate'].mean():.0f} GFLOP/s")


if __name__ == "__main__":
    main()
