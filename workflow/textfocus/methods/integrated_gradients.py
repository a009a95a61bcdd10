"""Integrated Gradients, by adaptive quadrature or by Captum."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch.nn.utils.rnn import pad_sequence

from textfocus.methods.attribution import Attribution
from textfocus.methods.options import IntegratedGradientsSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.methods.quadrature import Values, integrate
from textfocus.models.memory import batches
from textfocus.models.tokenized import TokenSubject

_FIRST_CAPTUM_STEPS = 16


def integrated_gradients(
    subjects: Sequence[TokenSubject], settings: IntegratedGradientsSettings
) -> Iterator[Attribution]:
    lengths = np.array([len(subject.example.token_ids) for subject in subjects])
    for group in batches(lengths, subjects[0].batch_tokens) if subjects else ():
        paths = [BaselinePath(subject, settings) for subject in subjects[group]]
        if settings.implementation == "adaptive":
            yield from _adaptive(paths, settings.max_nodes)
        else:
            yield from (_with_captum(path, settings.max_nodes) for path in paths)


def _adaptive(paths: Sequence[BaselinePath], max_nodes: int) -> list[Attribution]:
    integrand = partial(along_paths, paths)
    integrals = integrate(integrand, len(paths), paths[0].allowed_error, max_nodes)
    return [
        replace(path.attribution(integral.terms, integral.change), converged=integral.converged)
        for path, integral in zip(paths, integrals, strict=True)
    ]


def along_paths(paths: Sequence[BaselinePath], wanted: dict[int, np.ndarray]) -> dict[int, Values]:
    """At the positions wanted of each path, the outputs and each token's share of their slope."""
    owners = np.repeat(list(wanted), [len(positions) for positions in wanted.values()])
    positions = np.concatenate(list(wanted.values()))
    lengths = np.array([path.length for path in paths])[owners]
    parts = defaultdict(list)
    for batch in batches(lengths, paths[0].subject.batch_tokens):
        numbers = np.unique(owners[batch]).tolist()
        runs = [(paths[number], positions[batch][owners[batch] == number]) for number in numbers]
        for number, values in zip(numbers, _one_batch(runs), strict=True):
            parts[number].append(values)
    return {
        number: (
            np.concatenate([one[0] for one in found]),
            np.concatenate([one[1] for one in found]),
        )
        for number, found in parts.items()
    }


@torch.enable_grad()
def _one_batch(runs: Sequence[tuple[BaselinePath, np.ndarray]]) -> list[Values]:
    paths, lines = zip(*((path, path.line(positions)) for path, positions in runs), strict=True)
    steps = [line.steps for line in lines]
    subjects = [path.subject for path in paths]
    outputs = TokenSubject.forward_on_lines(subjects, lines, paths[0].settings.output)
    # One backward pass serves every path's first target, the next its second, and so on.
    totals = pad_sequence([output.sum(0) for output in outputs]).sum(1)
    by_target = [torch.autograd.grad(total, steps, retain_graph=True) for total in totals]
    return [
        (
            output.detach().cpu().numpy(),
            path.of_text(torch.stack(slopes[: output.shape[1]], 1)).cpu().numpy(),
        )
        for path, output, *slopes in zip(paths, outputs, *by_target, strict=True)
    ]


def _with_captum(path: BaselinePath, max_nodes: int) -> Attribution:
    change = path.change()
    attribute = partial(
        IntegratedGradients(path).attribute,
        path.input,
        path.baseline,
        internal_batch_size=max(1, path.subject.batch_tokens // path.length),
    )
    steps = min(_FIRST_CAPTUM_STEPS, max_nodes)
    while True:
        values = np.stack(
            [per_token(attribute(target=target, n_steps=steps)) for target in range(len(change))]
        )
        if steps == max_nodes or path.is_complete(values, change).all():
            return path.attribution(values, change)
        steps = min(2 * steps, max_nodes)
