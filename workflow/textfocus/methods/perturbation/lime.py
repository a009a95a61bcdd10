"""LIME: a sparse linear model of what deleting tokens does to the output."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import Lasso

from textfocus.methods.attribution import Attribution
from textfocus.methods.game import Game
from textfocus.methods.options import LimeSettings
from textfocus.models.base import Subject

_MAX_ITERATIONS = 10_000


def lime(subjects: Sequence[Subject], settings: LimeSettings) -> Iterator[Attribution]:
    for subject in subjects:
        game = Game(subject, settings.output, "deleted")
        kept = draw_samples(game.size, subject.example.seed, settings)
        weights = _similarity(game, kept) if settings.weighting == "cosine" else None
        fits = []
        # The same samples serve every target.
        for outputs in game.of_targets(game(kept)).T:
            fit = _fit(kept, outputs, weights, settings)
            if settings.refit and not fit.coef_.any():
                fit = _fit(kept, outputs, weights, settings.for_unknown_scale())
            fits.append(fit)
        attribution = game.attribution(np.column_stack([fit.coef_ for fit in fits]))
        yield replace(attribution, converged=np.less([f.n_iter_ for f in fits], _MAX_ITERATIONS))


def draw_samples(players: int, seed: int, settings: LimeSettings) -> np.ndarray:
    """Return samples × players, which is True where a player is kept."""
    shape = (settings.samples, players)
    return np.random.default_rng(seed).random(shape) >= settings.deletion_probability


def _fit(
    kept: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None, settings: LimeSettings
) -> Lasso:
    strength = settings.lasso * ((outputs.std() or 1) if settings.standardise else 1)
    lasso = Lasso(strength, max_iter=_MAX_ITERATIONS, random_state=0)
    return lasso.fit(kept.astype(float), outputs, sample_weight=weights)


def _similarity(game: Game, kept: np.ndarray) -> np.ndarray | None:
    """Return the cosine between each sample's mean word embedding and the whole text's.

    It is None, for equal weights, if the model shows no embeddings. So it is for a single player,
    whose empty sample has no cosine and would leave nothing to compare with.
    """
    vectors, is_text = game.subject.token_vectors(), game.players >= 0
    if vectors is None or game.size == 1:
        return None
    words = vectors[is_text].astype(float)
    samples, whole = game.tokens(kept)[:, is_text] @ words, words.sum(0)
    norms = np.linalg.norm(samples, axis=1) * np.linalg.norm(whole)
    cosines = np.divide(samples @ whole, norms, out=np.zeros(len(kept)), where=norms > 0)
    return cosines.clip(min=0) if (cosines > 0).any() else None
