"""A classifier's head, and the link from its logits to its probabilities."""

from typing import Any

import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.models.base import Head


def head_of(config: Any) -> Head:
    """By the rule of transformers' text-classification pipeline."""
    if config.problem_type == "regression":
        return "regression"
    if config.num_labels == 1:
        return "one-logit"
    return "multi-label" if config.problem_type == "multi_label_classification" else "softmax"


def link(logits: torch.Tensor, head: Head, output: Output) -> torch.Tensor:
    if output == "logit":
        return logits
    if head == "regression":
        raise TextFocusError("a regression model gives no probability. Leave `output` out.")
    return logits.softmax(-1) if head == "softmax" else logits.sigmoid()
