"""Attributions that never see the model, for a ranking to be read against."""

from collections.abc import Iterator, Sequence

import numpy as np

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import MethodSettings
from textfocus.model.classifier import Classifier


def random(
    classifier: Classifier, examples: Sequence[Example], settings: MethodSettings
) -> Iterator[Attribution]:
    for example in examples:
        shape = (len(example.targets), example.is_text.sum())
        values = np.random.default_rng(example.seed).standard_normal(shape)
        yield Attribution(example.pad_special(values), model_calls=0)
