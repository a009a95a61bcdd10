"""Peak memory of Integrated Gradients on 512 tokens, for both classes, at few steps and at many."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import harness
from textfocus import Classifier, Example
from textfocus.methods.integrated_gradients import integrated_gradients
from textfocus.methods.options import IntegratedGradientsSettings

_TEXT = "The plot is thin, but the cast is not bad at all. " * 50


def attribute(steps: int) -> dict[str, Any]:
    classifier = Classifier.load(harness.MODEL)
    frame = classifier.tokens.frame
    ids = frame.wrap(classifier.tokens.encode([_TEXT])[0].token_ids[: frame.room()])
    segments = np.pad(np.zeros(len(ids) - 2, int), 1, constant_values=-1)
    example = Example(ids, _TEXT, np.zeros((len(ids), 2), int), segments, targets=(0, 1))
    # A tolerance out of reach spends every step. Simpson's rule takes an odd number.
    settings = IntegratedGradientsSettings(
        max_nodes=steps | 1, tolerance=1e-12, absolute_tolerance=0
    )
    [result] = integrated_gradients(classifier, [example], settings)
    on_card = torch.cuda.max_memory_allocated() / 1e9 if classifier.device.type == "cuda" else None
    return {"tokens": len(ids), "steps": result.model_calls, "cuda_gigabytes": on_card}


def peaks(most_steps: int) -> Iterator[dict[str, Any]]:
    for steps in (max(3, most_steps // 10), most_steps):
        facts, peak = harness.apart(attribute, steps)
        yield facts | {"gigabytes": peak}


def main() -> None:
    options = harness.parse_options(__doc__, "memory", steps=300)
    harness.collect(peaks(options.steps), options.out / "peaks.csv")


if __name__ == "__main__":
    main()
