"""Run a gradient method on many subjects at once, whatever their lengths."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from textfocus.core.settings import Output
from textfocus.models.embedded import Batch, EmbeddedSubject, over_batches
from textfocus.models.memory import batches

# Subjects are sorted by length within runs of so many batches, after which their results are out.
_BATCHES_SORTED_TOGETHER = 32


def in_runs(
    subjects: Sequence[EmbeddedSubject], batch_count: int = _BATCHES_SORTED_TOGETHER
) -> Iterator[Sequence[EmbeddedSubject]]:
    """Return the subjects in order, as many at a time as fill so many batches."""
    lengths = np.array([len(subject.example.token_ids) for subject in subjects])
    budget = batch_count * subjects[0].runner.batch_tokens
    return (subjects[run] for run in batches(lengths, budget))


def for_each_target(
    work: Callable[[Batch, list[int]], Sequence[np.ndarray]],
    subjects: Sequence[EmbeddedSubject],
    output: Output,
) -> list[np.ndarray]:
    """Return targets × tokens for each subject. `work` gets a batch, and a target for each row."""
    rows = [subject for subject in subjects for _ in subject.example.targets]
    targets = np.array([target for subject in subjects for target in subject.example.targets])
    found = iter(over_batches(lambda batch, own: work(batch, targets[own].tolist()), rows, output))
    return [np.stack(list(islice(found, len(subject.example.targets)))) for subject in subjects]
