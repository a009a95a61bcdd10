"""Captum's DeepLIFT, as the TextFocus paper uses it.

Captum applies its rules to a few module types only. DistilBERT has none of them, so there this
is gradient × (input − baseline), and the recorded completeness error is large.
"""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from captum.attr import DeepLift

from textfocus.methods.attribution import Attribution
from textfocus.methods.gradients.batches import for_each_target, in_runs
from textfocus.methods.gradients.completeness import changes, with_error
from textfocus.methods.options import BaselineSettings
from textfocus.models.embedded import Batch, EmbeddedSubject


def deeplift(
    subjects: Sequence[EmbeddedSubject], settings: BaselineSettings
) -> Iterator[Attribution]:
    def attribute(batch: Batch, targets: list[int]) -> list[np.ndarray]:
        words, baseline = batch.embed().requires_grad_(), batch.embed(settings.baseline)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting forward, backward hooks")
            return batch.unpadded(DeepLift(batch).attribute(words, baseline, targets).sum(-1))

    for run in in_runs(subjects):
        found = for_each_target(attribute, run, settings.output)
        for values, change in zip(found, changes(run, settings), strict=True):
            yield with_error(values, change, 2 + 2 * len(values), settings)
