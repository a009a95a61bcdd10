"""Adaptive Simpson quadrature on [0, 1], for terms that sum to the slope of a known function.

Every node also gives the function's value, so each panel's error is known exactly. Nodes then
go where the error is, which on a transformer's path is a few sharp peaks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_FIRST_PANELS = 4
# Errors of opposite sign can cancel by luck, so their magnitudes have a limit too.
_MAGNITUDE_FACTOR = 3
# Each round splits the worst panels that hold this share of the error, in one batch.
_SPLIT_SHARE = 0.5

# Positions to the function (positions × outputs) and its terms (positions × outputs × terms).
Integrand = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Integral(NamedTuple):
    terms: np.ndarray  # outputs × terms
    change: np.ndarray  # f(1) − f(0), for each output
    converged: np.ndarray  # for each output


def integrate(
    integrand: Integrand, allowed_error: Callable[[np.ndarray], np.ndarray], max_nodes: int
) -> Integral:
    # Sorted nodes: the even ones are the panels' edges, and the odd ones their middles.
    nodes = np.linspace(0, 1, 2 * min(_FIRST_PANELS, (max_nodes - 1) // 2) + 1)
    outputs, slopes = integrand(nodes)
    change = outputs[-1] - outputs[0]
    allowed = np.maximum(allowed_error(change), np.finfo(np.float32).tiny)
    while True:
        widths = np.diff(nodes[::2])[:, None, None]
        panels = widths / 6 * (slopes[:-1:2] + 4 * slopes[1::2] + slopes[2::2])
        errors = (np.diff(outputs[::2], axis=0) - panels.sum(-1)) / allowed
        converged = (np.abs(errors.sum(0)) <= 1) & (np.abs(errors).sum(0) <= _MAGNITUDE_FACTOR)
        room = (max_nodes - len(nodes)) // 2
        if converged.all() or room == 0:
            return Integral(panels.sum(0), change, converged)
        middles = 2 * _worst(np.abs(errors[:, ~converged]).max(-1))[:room] + 1
        added = np.concatenate([(nodes[middles] + nodes[middles + side]) / 2 for side in (-1, 1)])
        order = np.argsort(np.concatenate([nodes, added]), kind="stable")
        nodes, outputs, slopes = (
            np.concatenate(pair)[order]
            for pair in zip((nodes, outputs, slopes), (added, *integrand(added)), strict=True)
        )


def _worst(errors: np.ndarray) -> np.ndarray:
    order = np.argsort(-errors, kind="stable")
    return order[: np.searchsorted(errors[order].cumsum(), _SPLIT_SHARE * errors.sum()) + 1]
