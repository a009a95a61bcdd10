"""GrammarSHAP: on each level of a parse, the Shapley values of that level's phrases."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from textfocus.methods.attribution import Estimate, LevelAttribution
from textfocus.methods.game import Game
from textfocus.methods.groups import group_tokens
from textfocus.methods.options import GrammarShapSettings
from textfocus.methods.shapley.estimator import coalitions_within, estimate_levels, expected_error
from textfocus.models.base import Subject
from textfocus.parsing import load_parser


def grammar_shap(
    subjects: Sequence[Subject], settings: GrammarShapSettings
) -> Iterator[LevelAttribution]:
    """Explain a subject's own levels if it has any, and otherwise the settings' `level`."""
    parser = cache(partial(load_parser, settings.parser))
    for subject in subjects:
        levels = subject.levels
        if not levels:
            every = group_tokens(subject.example, parser().parse)
            levels = [every[min(settings.level, len(every) - 1)].of_token]
        yield _attribute(subject, levels, settings)


def _attribute(
    subject: Subject, levels: Sequence[np.ndarray], settings: GrammarShapSettings
) -> LevelAttribution:
    # The finest level's groups are the players, and each coarser level groups those.
    game = Game(subject, settings.output, settings.baseline, levels[0], settings.background)
    first_tokens = np.unique(levels[0], return_index=True)[1][-game.size :]
    groupings = [level[first_tokens] for level in levels]
    estimator, seed, tolerance = settings.estimator, subject.example.seed, settings.tolerance
    budget = coalitions_within(settings.budget, groupings, estimator, len(game.removals), tolerance)
    found = estimate_levels(game, groupings, budget, estimator, seed, tolerance)
    estimates = [Estimate(*map(game.of_targets, estimate)) for estimate in found]
    values = game.attribution(estimates[0].values).values
    converged = np.full(len(values), expected_error(found) <= tolerance) if tolerance else None
    return LevelAttribution(values, game.model_calls, converged=converged, levels=estimates)
