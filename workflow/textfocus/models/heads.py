"""A classifier's head, and the link from its logits to its probabilities."""

from typing import Any

import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.models.base import Head
from textfocus.models.frozen import frozen


def head_of(config: Any) -> Head:
    """By the rule of transformers' text-classification pipeline."""
    if config.problem_type == "regression":
        return "regression"
    if config.num_labels == 1:
        return "one-logit"
    return "multi-label" if config.problem_type == "multi_label_classification" else "softmax"


def head_of_pipeline(pipeline: Any) -> Head:
    """By what a text-classification pipeline does to its logits, which an argument can change."""

    def scores(**options: str) -> torch.Tensor:
        with frozen(pipeline.model):
            [rows] = pipeline(["A text."], top_k=None, **options)
        return torch.tensor(sorted(row["score"] for row in rows))

    logits, found = scores(function_to_apply="none"), scores()
    sigmoid: Head = "one-logit" if len(logits) == 1 else "multi-label"
    links: dict[Head, torch.Tensor] = {
        sigmoid: logits.sigmoid(),
        "softmax": logits.softmax(0),
        "regression": logits,
    }
    return min(links, key=lambda head: (links[head] - found).abs().max().item())


def link(logits: torch.Tensor, head: Head, output: Output) -> torch.Tensor:
    """The logits themselves, or the probabilities that this head makes of them."""
    if output == "logit":
        return logits
    if head == "regression":
        raise TextFocusError("a regression model gives no probability. Leave `output` out.")
    return logits.softmax(-1) if head == "softmax" else logits.sigmoid()
