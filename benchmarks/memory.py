"""Peak memory of Integrated Gradients on 512 tokens, for both classes, at few steps and at many."""

from collections.abc import Iterator
from typing import Any

import torch

import harness
from textfocus import Classifier
from textfocus.methods.gradients.integrated_gradients import integrated_gradients
from textfocus.methods.options import IntegratedGradientsSettings

_TEXT = "The plot is thin, but the cast is not bad at all. " * 50


def attribute(steps: int) -> dict[str, Any]:
    classifier = Classifier.load(harness.MODEL)
    text_ids = classifier.tokens.encode([_TEXT])[0].token_ids[
        : classifier.tokens.frame.max_text_tokens()
    ]
    example = harness.example_of_ids(classifier, text_ids)
    # A tolerance out of reach spends every step. Simpson's rule takes an odd number.
    settings = IntegratedGradientsSettings(
        max_nodes=steps | 1, tolerance=1e-12, absolute_tolerance=0
    )
    [result] = integrated_gradients([classifier.bind(example)], settings)
    on_gpu = torch.cuda.max_memory_allocated() / 1e9 if classifier.device.type == "cuda" else None
    return {"tokens": len(example.token_ids), "steps": result.model_calls, "cuda_gigabytes": on_gpu}


def peaks(most_steps: int) -> Iterator[dict[str, Any]]:
    for steps in (max(3, most_steps // 10), most_steps):
        facts, peak = harness.apart(attribute, steps)
        yield facts | {"gigabytes": peak}


def main() -> None:
    options = harness.parse_options(__doc__, "memory", steps=300)
    harness.collect(peaks(options.steps), options.out / "peaks.csv")


if __name__ == "__main__":
    main()
