"""Captum's DeepLIFT, as the TextFocus paper uses it.

Captum applies its rules to a few module types only. DistilBERT has none of them, so there this
is gradient × (input − baseline), and the recorded completeness error is large.
"""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from captum.attr import DeepLift

from textfocus.methods.attribution import Attribution
from textfocus.methods.options import BaselineSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.models.tokenized import TokenSubject


def deeplift(subjects: Sequence[TokenSubject], settings: BaselineSettings) -> Iterator[Attribution]:
    for subject in subjects:
        path = BaselinePath(subject, settings)
        values = [_for_target(path, target) for target in range(len(subject.example.targets))]
        yield path.attribution(np.stack(values), path.change())


def _for_target(path: BaselinePath, target: int) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Setting forward, backward hooks")
        words = path.input.clone().requires_grad_()
        return per_token(DeepLift(path).attribute(words, path.baseline, target=target))
