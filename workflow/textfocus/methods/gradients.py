"""One-pass methods: Captum's gradients at the output of the embedding block."""

from collections.abc import Iterator, Sequence

import torch
from captum.attr import LayerGradientXActivation

from textfocus.methods.attribution import Attribution
from textfocus.methods.options import MethodSettings
from textfocus.models.tokenized import TokenSubject

# A mean this much smaller than the gradient's entries is float32 rounding error.
_ROUNDING = 1e-6


def gradient(subjects: Sequence[TokenSubject], settings: MethodSettings) -> Iterator[Attribution]:
    """The signed mean over the embedding dimension."""
    for subject in subjects:
        gradients = _gradients(subject, settings)
        means = gradients.mean(-1)
        # A LayerNorm ignores a shift, so in a pre-norm model the true mean is zero throughout.
        means[means.abs().amax(-1) < _ROUNDING * gradients.std(-1).amax(-1)] = 0
        yield _attribution(means)


def gradient_l2(
    subjects: Sequence[TokenSubject], settings: MethodSettings
) -> Iterator[Attribution]:
    for subject in subjects:
        yield _attribution(_gradients(subject, settings).norm(dim=-1))


def gradient_x_activation(
    subjects: Sequence[TokenSubject], settings: MethodSettings
) -> Iterator[Attribution]:
    for subject in subjects:
        yield _attribution(_gradients(subject, settings, times_activation=True).sum(-1))


def _gradients(
    subject: TokenSubject, settings: MethodSettings, times_activation: bool = False
) -> torch.Tensor:
    """Targets × tokens × dimensions."""
    entry, targets = torch.nn.Identity(), list(range(len(subject.example.targets)))
    explainer = LayerGradientXActivation(
        lambda words: subject.forward(entry(words), settings.output),
        subject.embedding_block or entry,
        multiply_by_inputs=times_activation,
    )
    words = subject.embed().repeat(len(targets), 1, 1)
    return explainer.attribute(words.requires_grad_(), target=targets).detach()


def _attribution(values: torch.Tensor) -> Attribution:
    return Attribution(values.cpu().numpy(), model_calls=len(values))
