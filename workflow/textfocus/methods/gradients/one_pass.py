"""One-pass methods: Captum's gradients at the output of the embedding block."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from captum.attr import LayerGradientXActivation

from textfocus.methods.attribution import Attribution
from textfocus.methods.gradients.batches import for_each_target, in_runs
from textfocus.methods.options import MethodSettings
from textfocus.models.embedded import Batch, EmbeddedSubject

# A mean this much smaller than the gradient's entries is float32 rounding error.
_ROUNDING = 1e-6

Subjects = Sequence[EmbeddedSubject]


def gradient(subjects: Subjects, settings: MethodSettings) -> Iterator[Attribution]:
    """Give each token its gradient's signed mean over the embedding dimension."""

    def mean(gradients: torch.Tensor) -> torch.Tensor:
        means = gradients.mean(-1)
        # A LayerNorm ignores a shift, so in a pre-norm model the true mean is zero throughout.
        is_rounding = means.abs().amax(-1) < _ROUNDING * gradients.std(-1).amax(-1)
        return means.masked_fill(is_rounding[:, None], 0)

    return _attribute(subjects, settings, mean)


def gradient_l2(subjects: Subjects, settings: MethodSettings) -> Iterator[Attribution]:
    return _attribute(subjects, settings, lambda gradients: gradients.norm(dim=-1))


def gradient_x_activation(subjects: Subjects, settings: MethodSettings) -> Iterator[Attribution]:
    return _attribute(subjects, settings, lambda products: products.sum(-1), times_activation=True)


def _attribute(
    subjects: Subjects,
    settings: MethodSettings,
    per_token: Callable[[torch.Tensor], torch.Tensor],
    times_activation: bool = False,
) -> Iterator[Attribution]:
    def attribute(batch: Batch, targets: list[int]) -> list[np.ndarray]:
        entry = torch.nn.Identity()
        explainer = LayerGradientXActivation(
            lambda words: batch(entry(words)),
            batch.subjects[0].embedding_block or entry,
            multiply_by_inputs=times_activation,
        )
        found = explainer.attribute(batch.embed().requires_grad_(), target=targets)
        return batch.unpadded(per_token(found.detach().float()))

    for run in in_runs(subjects):
        for values in for_each_target(attribute, run, settings.output):
            yield Attribution(values, model_calls=len(values))
