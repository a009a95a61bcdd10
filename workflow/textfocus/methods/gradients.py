"""One-pass methods: Captum's gradients at the output of the embedding block."""

from collections.abc import Iterator, Sequence

import torch
from captum.attr import LayerGradientXActivation

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import MethodSettings
from textfocus.models.classifier import Classifier, explained_output

# A mean this much smaller than the gradient's entries is float32 rounding error.
_ROUNDING = 1e-6


def gradient(
    classifier: Classifier, examples: Sequence[Example], settings: MethodSettings
) -> Iterator[Attribution]:
    """The signed mean over the embedding dimension."""
    for example in examples:
        gradients = _gradients(classifier, example, settings)
        means = gradients.mean(-1)
        # A LayerNorm ignores a shift, so in a pre-norm model the true mean is zero throughout.
        means[means.abs().amax(-1) < _ROUNDING * gradients.std(-1).amax(-1)] = 0
        yield _attribution(means, example)


def gradient_l2(
    classifier: Classifier, examples: Sequence[Example], settings: MethodSettings
) -> Iterator[Attribution]:
    for example in examples:
        yield _attribution(_gradients(classifier, example, settings).norm(dim=-1), example)


def gradient_x_activation(
    classifier: Classifier, examples: Sequence[Example], settings: MethodSettings
) -> Iterator[Attribution]:
    for example in examples:
        products = _gradients(classifier, example, settings, times_activation=True)
        yield _attribution(products.sum(-1), example)


def _gradients(
    classifier: Classifier,
    example: Example,
    settings: MethodSettings,
    times_activation: bool = False,
) -> torch.Tensor:
    """Targets × tokens × dimensions."""
    entry = torch.nn.Identity()
    explainer = LayerGradientXActivation(
        lambda words: explained_output(classifier.forward(entry(words)), settings.output),
        classifier.embedding_block or entry,
        multiply_by_inputs=times_activation,
    )
    words = classifier.embed(example.token_ids[None]).repeat(len(example.targets), 1, 1)
    return explainer.attribute(words.requires_grad_(), target=list(example.targets)).detach()


def _attribution(values: torch.Tensor, example: Example) -> Attribution:
    return Attribution(values.cpu().numpy(), model_calls=len(example.targets))
