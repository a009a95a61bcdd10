"""Captum's GradientSHAP, with samples added until it is complete or reaches its cap."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from captum.attr import GradientShap

from textfocus.core.seeding import global_numpy_seed
from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import GradientShapSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.models.classifier import Classifier

# Fixed, not taken from the batch size: the draws must not depend on the hardware.
_SAMPLES_AT_ONCE = 4


def gradient_shap(
    classifier: Classifier, examples: Sequence[Example], settings: GradientShapSettings
) -> Iterator[Attribution]:
    noise = settings.noise * classifier.model.get_input_embeddings().weight.std().item()
    for example in examples:
        path = BaselinePath(classifier, example, settings)
        change = path.change()
        total = np.zeros((len(example.targets), example.is_text.sum()))
        drawn, next_check = 0, _SAMPLES_AT_ONCE
        while drawn < settings.max_samples:
            count = min(_SAMPLES_AT_ONCE, settings.max_samples - drawn)
            for target in range(len(example.targets)):
                with _seeded(example.seed + drawn, classifier.device):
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


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Captum draws from the global generators of both NumPy and torch."""
    cards = [device] if device.type == "cuda" else []
    with global_numpy_seed(seed), torch.random.fork_rng(devices=cards):
        torch.manual_seed(seed)
        yield
