"""LIME: a sparse linear model of what deleting tokens does to the output."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.linear_model import Lasso

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import LimeSettings
from textfocus.models.classifier import Classifier
from textfocus.models.coalitions import evaluate_coalitions

_MAX_ITERATIONS = 10_000


def lime(
    classifier: Classifier, examples: Sequence[Example], settings: LimeSettings
) -> Iterator[Attribution]:
    for example in examples:
        kept = draw_samples(example, settings)
        present = example.pad_special(kept) | ~example.is_text
        # The same samples serve every target.
        outputs = evaluate_coalitions(classifier, example.token_ids, present, settings.output)
        weights = _similarity(classifier, example, kept) if settings.weighting == "cosine" else None
        fits = [
            Lasso(settings.lasso, max_iter=_MAX_ITERATIONS).fit(
                kept.astype(float), outputs[:, target], sample_weight=weights
            )
            for target in example.targets
        ]
        yield Attribution(
            example.pad_special(np.stack([fit.coef_ for fit in fits])),
            model_calls=settings.samples,
            converged=np.array([fit.n_iter_ < _MAX_ITERATIONS for fit in fits]),
        )


def draw_samples(example: Example, settings: LimeSettings) -> np.ndarray:
    """Samples × the text's tokens: whether each is kept."""
    shape = (settings.samples, example.is_text.sum())
    return np.random.default_rng(example.seed).random(shape) >= settings.deletion_probability


def _similarity(classifier: Classifier, example: Example, kept: np.ndarray) -> np.ndarray:
    """The cosine between each sample's mean word embedding and the whole text's."""
    words = classifier.embed(example.token_ids[example.is_text]).cpu().numpy().astype(float)
    samples, whole = kept @ words, words.sum(0)
    norms = np.linalg.norm(samples, axis=1) * np.linalg.norm(whole)
    cosines = np.divide(samples @ whole, norms, out=np.zeros(len(kept)), where=norms > 0)
    return cosines.clip(min=0)
