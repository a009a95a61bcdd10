"""DeepLIFT with a rule for every operation, so that the values add up in any architecture."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.methods.attribution import Attribution
from textfocus.methods.deeplift.passes import SharedBaselines, contributions
from textfocus.methods.gradients.batches import in_runs
from textfocus.methods.gradients.completeness import with_error
from textfocus.methods.options import FullDeepLiftSettings
from textfocus.models.embedded import Batch, EmbeddedSubject, over_batches

_CALLS = 2  # the input and its baseline, whether or not other inputs share that
_ROUNDING = 1e-3  # of the change, in float32


def deeplift_full(
    subjects: Sequence[EmbeddedSubject], settings: FullDeepLiftSettings
) -> Iterator[Attribution]:
    for run in in_runs(subjects):
        # Each target costs the whole batch a backward pass, so its rows have equally many.
        counts = np.array([len(subject.example.targets) for subject in run])
        results: dict[int, Attribution] = {}
        for count in np.unique(counts):
            numbers = np.flatnonzero(counts == count).tolist()
            alike = [run[number] for number in numbers]
            found = over_batches(lambda batch, _: _checked(batch, settings), alike, settings.output)
            results.update(zip(numbers, found, strict=True))
        yield from (results[number] for number in range(len(run)))


def _checked(batch: Batch, settings: FullDeepLiftSettings) -> list[Attribution]:
    """Explain a batch's rows together, and then alone those whose values do not add up.

    Sharing a baseline assumes that the model keeps its rows in order in every tensor. Where it
    does not, the passes diverge or the values do not add up.
    """
    if len(batch.subjects) == 1:
        return _attribute(batch, settings)
    together: Sequence[Attribution | None] = [None] * len(batch.subjects)
    with suppress(TextFocusError):
        together = _attribute(batch, settings)
    return [
        found
        if found is not None and _adds_up(found, _is_half(batch, settings))
        else _attribute(Batch([subject], settings.output), settings)[0]
        for subject, found in zip(batch.subjects, together, strict=True)
    ]


def _is_half(batch: Batch, settings: FullDeepLiftSettings) -> bool:
    return settings.precision != "float32" or batch.model.dtype != torch.float32


def _adds_up(found: Attribution, is_half: bool) -> bool:
    """In float32 the rules are exact, so an error within the tolerance may still be a mix-up."""
    is_exact = cast(np.ndarray, found.completeness_error).max() < _ROUNDING
    return bool(np.all(found.converged) if is_half else is_exact)


def _attribute(batch: Batch, settings: FullDeepLiftSettings) -> list[Attribution]:
    baseline = settings.removal
    distinct, places = batch.distinct_baselines(baseline)
    point, baselines = batch.embed(), distinct.embed(baseline)
    shared = SharedBaselines(distinct, len(baselines), torch.tensor(places, device=point.device))

    def choose(outputs: torch.Tensor) -> torch.Tensor:
        """A subject without targets gets its predicted class, which spares a pass to predict it."""
        for subject, predicted in zip(batch.subjects, outputs.argmax(1).tolist(), strict=True):
            if not subject.example.targets:
                subject.example = replace(subject.example, targets=(predicted,))
        return torch.tensor([one.example.targets for one in batch.subjects], device=point.device)

    is_half = _is_half(batch, settings)
    values, change = contributions(batch, point, baselines, shared, choose, is_half)
    by_row = batch.unpadded(values.sum(-1).transpose(0, 1))
    return [
        with_error(own, own_change, _CALLS, settings)
        for own, own_change in zip(by_row, change.float().cpu().numpy(), strict=True)
    ]
