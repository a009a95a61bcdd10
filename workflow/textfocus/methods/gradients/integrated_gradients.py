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
from textfocus.methods.gradients.batches import in_runs
from textfocus.methods.gradients.completeness import allowed_error, changes, is_complete, with_error
from textfocus.methods.gradients.quadrature import Values, integrate
from textfocus.methods.options import IntegratedGradientsSettings
from textfocus.models.embedded import Batch, EmbeddedSubject, Line
from textfocus.models.memory import batches

_FIRST_CAPTUM_STEPS = 16


class BaselinePath:
    """The straight line from a subject's baseline, at 0, to its own embeddings, at 1."""

    def __init__(self, subject: EmbeddedSubject, settings: IntegratedGradientsSettings):
        self.subject, self.output, self.model_calls = subject, settings.output, 0
        start, end = subject.embed(settings.baseline), subject.embed()
        if settings.special_tokens == "replaced":
            start = start[:, subject.example.is_text][:, :1].expand_as(end)
        self.in_block = settings.layer == "block"
        if self.in_block:
            start, end = subject.block_output(start), subject.block_output(end)
        self.start, self.end = start[0], end[0]

    def line(self, positions: np.ndarray) -> Line:
        self.model_calls += len(positions)
        # One step for each token makes its derivative that token's share of the slope.
        steps = torch.as_tensor(positions).to(self.start)[:, None].repeat(1, len(self.start))
        return Line(self.start, self.end - self.start, steps.requires_grad_())


def integrated_gradients(
    subjects: Sequence[EmbeddedSubject], settings: IntegratedGradientsSettings
) -> Iterator[Attribution]:
    if settings.implementation == "captum":
        yield from (_with_captum(subject, settings) for subject in subjects)
        return
    for run in in_runs(subjects, batch_count=1):
        paths = [BaselinePath(subject, settings) for subject in run]
        allowed = partial(allowed_error, settings=settings)
        integrals = integrate(partial(along_paths, paths), len(paths), allowed, settings.max_nodes)
        for path, (terms, change, converged) in zip(paths, integrals, strict=True):
            yield replace(
                with_error(terms, change, path.model_calls, settings), converged=converged
            )


def along_paths(paths: Sequence[BaselinePath], wanted: dict[int, np.ndarray]) -> dict[int, Values]:
    """Return the outputs at each path's wanted positions, and each token's share of their slope."""
    # By length, for the models that pad.
    order = sorted(wanted, key=lambda number: len(paths[number].start))
    owners = np.repeat(order, [len(wanted[number]) for number in order])
    positions = np.concatenate([wanted[number] for number in order])
    lengths = np.array([len(path.start) for path in paths])[owners]
    parts = defaultdict(list)
    for batch in batches(lengths, paths[0].subject.runner.batch_tokens):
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
    steps, subjects = [line.steps for line in lines], [path.subject for path in paths]
    output = paths[0].output
    if paths[0].in_block:
        pairs = zip(subjects, lines, strict=True)
        every = [subject.forward_from_block(line.points(), output) for subject, line in pairs]
    else:
        every = subjects[0].forward_on_lines(subjects, lines, output)
    outputs = [own[:, list(one.example.targets)] for one, own in zip(subjects, every, strict=True)]
    # One backward pass serves every path's first target, the next its second, and so on.
    totals = pad_sequence([output.sum(0) for output in outputs]).sum(1)
    with subjects[0].runner.autocast():
        by_target = [torch.autograd.grad(total, steps, retain_graph=True) for total in totals]
    return [
        (
            output.detach().cpu().numpy(),
            torch.stack(slopes[: output.shape[1]], 1).float().cpu().numpy(),
        )
        for output, *slopes in zip(outputs, *by_target, strict=True)
    ]


def _with_captum(subject: EmbeddedSubject, settings: IntegratedGradientsSettings) -> Attribution:
    batch, targets = Batch([subject], settings.output), subject.example.targets
    attribute = partial(
        IntegratedGradients(batch).attribute,
        batch.embed(),
        batch.embed(settings.baseline),
        internal_batch_size=max(1, subject.runner.batch_tokens // len(subject.example.token_ids)),
    )
    [change], calls = changes([subject], settings), 2
    steps = min(_FIRST_CAPTUM_STEPS, settings.max_nodes)
    while True:
        found = (attribute(target=target, n_steps=steps).sum(-1) for target in targets)
        values = np.stack([batch.unpadded(one)[0] for one in found])
        calls += steps * len(targets)
        if steps == settings.max_nodes or is_complete(values, change, settings).all():
            return with_error(values, change, calls, settings)
        steps = min(2 * steps, settings.max_nodes)
