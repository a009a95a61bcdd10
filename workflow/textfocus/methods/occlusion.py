"""Occlusion: how far the output falls when one token is replaced."""

from collections.abc import Iterator, Sequence

import numpy as np

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import ReplacementSettings
from textfocus.models.classifier import Classifier
from textfocus.models.coalitions import evaluate_coalitions


def occlusion(
    classifier: Classifier, examples: Sequence[Example], settings: ReplacementSettings
) -> Iterator[Attribution]:
    replacement = classifier.tokens.special_id(settings.baseline)
    for example in examples:
        count = example.is_text.sum()
        # The first row replaces nothing.
        replaced = example.pad_special(np.eye(count + 1, count, k=-1, dtype=bool))
        outputs = evaluate_coalitions(
            classifier, example.token_ids, ~replaced, settings.output, replacement
        )[:, list(example.targets)]
        yield Attribution(example.pad_special((outputs[0] - outputs[1:]).T), len(outputs))
