"""Measurements of phrase explanations that need more model calls."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from textfocus.core.settings import Output
from textfocus.experiments.phrases.plausibility import phrase_value
from textfocus.explanations.explanation import Explanation
from textfocus.methods.games import TokenGame
from textfocus.models.classifier import Classifier
from textfocus.parsing.levels import Hierarchy, group_of_word
from textfocus.ranking.perturbation import perturbation_scores
from textfocus.shapley.estimator import estimate_levels, fewest_coalitions
from textfocus.shapley.game import CachedGame

_WORDS_IN_A_PHRASE = 3
_RANDOM_ORDERS = 5
_SEPARATOR_COALITIONS = 128


def deletion_and_insertion(
    classifier: Classifier,
    token_ids: np.ndarray,
    hierarchy: Hierarchy,
    explanations: Mapping[str, Explanation],
    seed: int,
) -> dict[str, dict[str, float]]:
    """Each explainer's measures, and a random order's, on the same phrases.

    Phrases go both by deleting and by masking, since each favours explainers that do the same.
    """
    levels = [level for level in hierarchy.levels() if len(level) > 1]
    if not levels:
        return {}
    level = min(
        levels, key=lambda level: abs(len(hierarchy.words) / len(level) - _WORDS_IN_A_PHRASE)
    )
    spans, grouping = [hierarchy.spans(group)[0] for group in level], group_of_word(level)
    rng = np.random.default_rng(seed)
    orders = {
        name: [np.argsort([-phrase_value(explanation, span) for span in spans])]
        for name, explanation in explanations.items()
    } | {"random": [rng.permutation(len(level)) for _ in range(_RANDOM_ORDERS)]}

    game = TokenGame(classifier, token_ids, hierarchy.word_of_token, "probability")
    predicted = game(np.ones((1, len(grouping)), dtype=bool)).argmax()
    measures: dict[str, dict[str, float]] = {name: {} for name in orders}
    for way, replacement in (("deleting", None), ("masking", game.replacements[0])):
        probability = CachedGame(
            lambda present, ids=replacement: game.outputs(present[:, grouping], ids)[:, predicted]  # type: ignore[misc]
        )
        for name, tried in orders.items():
            scores = [perturbation_scores(probability, order) for order in tried]
            for curve in scores[0]:
                measures[name][f"{curve}_by_{way}"] = fmean(score[curve] for score in scores)
    return measures


def separator_share(
    classifier: Classifier,
    token_ids: np.ndarray,
    hierarchy: Hierarchy,
    background: Sequence[str],
    output: Output,
    seed: int,
) -> float | None:
    """The closing SEP's share of all absolute value, in a game where it plays like any word."""
    if not classifier.tokens.frame.suffix:
        return None
    game = TokenGame(classifier, token_ids, hierarchy.word_of_token, output, background, True)
    players = [np.arange(len(hierarchy.words) + 1)]
    budget = max(_SEPARATOR_COALITIONS, fewest_coalitions(players, "surrogate"))
    predicted = classifier.outputs([classifier.tokens.frame.wrap(token_ids)]).argmax()
    sizes = np.abs(estimate_levels(game, players, budget, seed=seed)[0].values[:, predicted])
    return float(sizes[-1] / sizes.sum()) if sizes.any() else None
