"""Captum's GradientSHAP, with samples added until it is complete or reaches its cap."""

from collections.abc import Iterator, Sequence

import numpy as np
from captum.attr import GradientShap

from textfocus.methods.attribution import Attribution
from textfocus.methods.options import GradientShapSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.models.seeding import global_seed
from textfocus.models.tokenized import TokenSubject

# Fixed, not taken from the batch size: the draws must not depend on the hardware.
_SAMPLES_AT_ONCE = 4


def gradient_shap(
    subjects: Sequence[TokenSubject], settings: GradientShapSettings
) -> Iterator[Attribution]:
    noise = settings.noise * subjects[0].embedding_spread() if subjects else 0
    for subject in subjects:
        example, path = subject.example, BaselinePath(subject, settings)
        change = path.change()
        total = np.zeros((len(example.targets), example.is_text.sum()))
        drawn, next_check = 0, _SAMPLES_AT_ONCE
        while drawn < settings.max_samples:
            count = min(_SAMPLES_AT_ONCE, settings.max_samples - drawn)
            for target in range(len(example.targets)):
                with global_seed(example.seed + drawn, path.input.device):
                    total[target] += count * _mean_of_samples(path, target, count, noise)
            drawn += count
            if drawn == next_check:
                next_check *= 2
                if path.is_complete(total / drawn, change).all():
                    break
        yield path.attribution(total / drawn, change)


def _mean_of_samples(path: BaselinePath, target: int, count: int, noise: float) -> np.ndarray:
    explainer = GradientShap(path)
    return per_token(
        explainer.attribute(path.input, path.baseline, n_samples=count, stdevs=noise, target=target)
    )
