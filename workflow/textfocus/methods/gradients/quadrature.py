"""Adaptive Simpson quadrature on [0, 1], for terms that sum to the slope of a known function.

Every node also gives the function's value, so each panel's error is known exactly. Nodes then
go where the error is, which on a transformer's path is a few sharp peaks.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

_FIRST_PANELS = 4
# Errors of opposite sign can cancel by luck, so their magnitudes have a limit too.
_MAGNITUDE_FACTOR = 3
# Each round splits the worst panels that hold up to this share of the error, in one batch.
_SPLIT_SHARE = 0.5

# The function (positions × outputs) and its terms (positions × outputs × terms).
Values = tuple[np.ndarray, np.ndarray]
# The positions that each function wants, by its number, to its values there.
Integrand = Callable[[dict[int, np.ndarray]], dict[int, Values]]
Tolerance = Callable[[np.ndarray], np.ndarray]


class Integral(NamedTuple):
    terms: np.ndarray  # outputs × terms
    change: np.ndarray  # f(1) − f(0), for each output
    converged: np.ndarray  # for each output


def integrate(
    integrand: Integrand, count: int, allowed_error: Tolerance, max_nodes: int
) -> list[Integral]:
    """Integrate `count` functions side by side, so that a round's few new nodes fill a batch."""
    refinements = [_refine(allowed_error, max_nodes) for _ in range(count)]
    wanted, integrals = dict(enumerate(map(next, refinements))), {}
    while wanted:
        for number, values in integrand(wanted).items():
            try:
                wanted[number] = refinements[number].send(values)
            except StopIteration as finished:
                integrals[number] = finished.value
                del wanted[number]
    return [integrals[number] for number in range(count)]


def _refine(allowed_error: Tolerance, max_nodes: int) -> Generator[np.ndarray, Values, Integral]:
    """Integrate one function. It yields the positions that it needs, and is sent their values."""
    # Sorted nodes: the even ones are the panels' edges, and the odd ones their middles.
    nodes = np.linspace(0, 1, 2 * min(_FIRST_PANELS, (max_nodes - 1) // 2) + 1)
    outputs, slopes = yield nodes
    change = outputs[-1] - outputs[0]
    allowed = np.maximum(allowed_error(change), np.finfo(np.float32).tiny)
    while True:
        widths = np.diff(nodes[::2])[:, None, None]
        panels = widths / 6 * (slopes[:-1:2] + 4 * slopes[1::2] + slopes[2::2])
        errors = (np.diff(outputs[::2], axis=0) - panels.sum(-1)) / allowed
        converged = _is_met(errors)
        affordable = (max_nodes - len(nodes)) // 2
        if converged.all() or affordable == 0:
            return Integral(panels.sum(0), change, converged)
        middles = 2 * _worst(errors[:, ~converged])[:affordable] + 1
        added = np.concatenate([(nodes[middles] + nodes[middles + side]) / 2 for side in (-1, 1)])
        order = np.argsort(np.concatenate([nodes, added]), kind="stable")
        values = yield added
        nodes, outputs, slopes = (
            np.concatenate(pair)[order]
            for pair in zip((nodes, outputs, slopes), (added, *values), strict=True)
        )


def _is_met(errors: np.ndarray) -> np.ndarray:
    """Tell which outputs have converged. `errors` is panels × outputs, and 1 is the tolerance."""
    return (np.abs(errors.sum(0)) <= 1) & (np.abs(errors).sum(0) <= _MAGNITUDE_FACTOR)


def _worst(errors: np.ndarray) -> np.ndarray:
    """Choose the panels to split: no more than would meet the limits if their errors vanished."""
    sizes = np.abs(errors).max(-1)
    order = np.argsort(-sizes, kind="stable")
    most = int(np.searchsorted(sizes[order].cumsum(), _SPLIT_SHARE * sizes.sum())) + 1
    enough = (count for count in range(1, most) if _is_met(errors[order[count:]]).all())
    return order[: next(enough, most)]
