"""Integrated Gradients, by adaptive quadrature or by Captum."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from captum.attr import IntegratedGradients

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import IntegratedGradientsSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.methods.quadrature import integrate
from textfocus.model.classifier import Classifier

_FIRST_CAPTUM_STEPS = 16


def integrated_gradients(
    classifier: Classifier, examples: Sequence[Example], settings: IntegratedGradientsSettings
) -> Iterator[Attribution]:
    attribute = _adaptive if settings.implementation == "adaptive" else _with_captum
    for example in examples:
        yield attribute(BaselinePath(classifier, example, settings), settings.max_nodes)


def _adaptive(path: BaselinePath, max_nodes: int) -> Attribution:
    integral = integrate(partial(along_path, path), path.allowed_error, max_nodes)
    attribution = path.attribution(integral.terms, integral.change)
    return replace(attribution, converged=integral.converged)


def along_path(path: BaselinePath, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each position on the path, the outputs and each token's share of their slope."""
    direction = path.input - path.baseline
    outputs, slopes = [], []
    for batch in torch.as_tensor(positions).float().to(direction.device).split(path.batch_size):
        # One position for each token makes its derivative that token's share of the slope.
        steps = batch[:, None].repeat(1, direction.shape[1]).requires_grad_()
        with torch.enable_grad():
            output = path(path.baseline + steps[..., None] * direction)
            by_target = [
                torch.autograd.grad(total, steps, retain_graph=True)[0] for total in output.sum(0)
            ]
        outputs.append(output.detach())
        slopes.append(torch.stack(by_target, dim=1))
        del output  # frees this batch's graph before the next is built
    return torch.cat(outputs).cpu().numpy(), torch.cat(slopes).cpu().numpy()


def _with_captum(path: BaselinePath, max_nodes: int) -> Attribution:
    change = path.change()
    attribute = partial(
        IntegratedGradients(path).attribute,
        path.input,
        path.baseline,
        internal_batch_size=path.batch_size,
    )
    steps = min(_FIRST_CAPTUM_STEPS, max_nodes)
    while True:
        values = np.stack(
            [per_token(attribute(target=target, n_steps=steps)) for target in range(len(change))]
        )
        if steps == max_nodes or path.is_complete(values, change).all():
            return path.attribution(values, change)
        steps = min(2 * steps, max_nodes)
