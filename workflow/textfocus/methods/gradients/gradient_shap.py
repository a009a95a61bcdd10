"""GradientSHAP with Captum's draws, and samples added until it is complete or reaches its cap."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from textfocus.methods.attribution import Attribution
from textfocus.methods.gradients.batches import in_runs
from textfocus.methods.gradients.completeness import changes, is_complete, with_error
from textfocus.methods.options import GradientShapSettings
from textfocus.models.embedded import Batch, EmbeddedSubject, over_batches

# Fixed, not taken from the batch size: the draws must not depend on the hardware.
_DRAWN_TOGETHER = 4


class _Sample(NamedTuple):
    subject: int
    target: int  # its place among the subject's targets, which all get the same draws
    number: int


def gradient_shap(
    subjects: Sequence[EmbeddedSubject], settings: GradientShapSettings
) -> Iterator[Attribution]:
    noise = settings.noise * subjects[0].embedding_spread()
    for run in in_runs(subjects):
        yield from _until_complete(run, noise, settings)


def _until_complete(
    subjects: Sequence[EmbeddedSubject], noise: float, settings: GradientShapSettings
) -> list[Attribution]:
    change, finished, drawn = changes(subjects, settings), dict[int, Attribution](), 0
    totals = [np.zeros((len(s.example.targets), len(s.example.token_ids))) for s in subjects]
    while waiting := [index for index in range(len(subjects)) if index not in finished]:
        numbers = range(drawn, drawn := min(2 * drawn or _DRAWN_TOGETHER, settings.max_samples))
        samples = [
            _Sample(index, target, number)
            for index in waiting
            for number in numbers
            for target in range(len(totals[index]))
        ]
        for sample, terms in zip(samples, _terms(subjects, samples, noise, settings), strict=True):
            totals[sample.subject][sample.target] += terms
        for index in waiting:
            means = totals[index] / drawn
            if drawn == settings.max_samples or is_complete(means, change[index], settings).all():
                finished[index] = with_error(means, change[index], 2 + drawn * len(means), settings)
    return [finished[index] for index in range(len(subjects))]


def _terms(
    subjects: Sequence[EmbeddedSubject],
    samples: Sequence[_Sample],
    noise: float,
    settings: GradientShapSettings,
) -> list[np.ndarray]:
    """Return for each sample each token's gradient, times its noisy distance from the baseline."""

    def attribute(batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        draws = cache(lambda index, first: _draw(subjects[index], first, noise, settings))
        noises, steps, targets = [], [], []
        for index, target, number in (samples[row] for row in rows):
            own_noises, own_steps = draws(index, number - (place := number % _DRAWN_TOGETHER))
            noises.append(own_noises[place])
            steps.append(own_steps[place])
            targets.append(subjects[index].example.targets[target])
        baseline = batch.embed(settings.baseline)
        distance = batch.embed() + pad_sequence(noises, batch_first=True) - baseline
        points = (baseline + baseline.new_tensor(steps)[:, None, None] * distance).requires_grad_()
        [slopes] = torch.autograd.grad(batch(points)[range(len(rows)), targets].sum(), points)
        return batch.unpadded((slopes * distance).sum(-1))

    return over_batches(attribute, [subjects[one.subject] for one in samples], settings.output)


def _draw(
    subject: EmbeddedSubject, first: int, noise: float, settings: GradientShapSettings
) -> tuple[torch.Tensor, np.ndarray]:
    """Draw the tokens' noise and a place on the path, for a few samples from number `first` on."""
    count, seed = min(_DRAWN_TOGETHER, settings.max_samples - first), subject.example.seed + first
    words, is_text = subject.embed(), subject.example.is_text
    spread = words.new_full((count, is_text.sum(), words.shape[-1]), noise)
    noises = words.new_zeros(count, *words.shape[1:])
    generator = torch.Generator(words.device).manual_seed(seed)
    noises[:, np.flatnonzero(is_text)] = torch.normal(0, spread, generator=generator)
    return noises, np.random.RandomState(seed % 2**32).uniform(size=count)
