"""Measurements of phrase explanations that need more model calls."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from textfocus.core.settings import Output
from textfocus.experiments.phrase_evaluation.plausibility import phrase_value
from textfocus.experiments.removal import probability_games
from textfocus.explanations.explanation import Explanation
from textfocus.methods.game import Game
from textfocus.methods.shapley.estimator import estimate_levels, fewest_coalitions
from textfocus.models.base import Subject
from textfocus.ranking.perturbation import perturbation_scores
from textfocus.text.levels import Hierarchy, group_of_word

_WORDS_IN_A_PHRASE = 3
_RANDOM_ORDERS = 5
_SEPARATOR_COALITIONS = 128


def deletion_and_insertion(
    subject: Subject,
    hierarchy: Hierarchy,
    explanations: Mapping[str, Explanation],
    seed: int,
) -> dict[str, dict[str, float]]:
    """Each explainer's measures, and a random order's, on the same phrases."""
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

    players = _players(subject, grouping[hierarchy.word_of_token])
    measures: dict[str, dict[str, float]] = {name: {} for name in orders}
    for way, probability in probability_games(subject, _predicted(subject), players).items():
        for name, tried in orders.items():
            scores = [perturbation_scores(probability, order) for order in tried]
            for curve in scores[0]:
                measures[name][f"{curve}_by_{way}"] = fmean(score[curve] for score in scores)
    return measures


def separator_share(
    subject: Subject,
    hierarchy: Hierarchy,
    background: Sequence[str],
    output: Output,
    seed: int,
) -> float | None:
    """The closing SEP's share of all absolute value, in a game where it plays like any word."""
    if subject.example.is_text[-1]:
        return None
    players = _players(subject, hierarchy.word_of_token)
    players[np.flatnonzero(subject.example.is_text)[-1] + 1 :] = len(hierarchy.words)
    game = Game(subject, output, players=players, background=background)
    levels = [np.arange(game.size)]
    budget = max(_SEPARATOR_COALITIONS, fewest_coalitions(levels, "surrogate"))
    values = estimate_levels(game, levels, budget, seed=seed)[0].values
    sizes = np.abs(values[:, _predicted(subject)])
    return float(sizes[-1] / sizes.sum()) if sizes.any() else None


def _players(subject: Subject, of_text_token: np.ndarray) -> np.ndarray:
    """Each token's player, with -1 for a special one."""
    return subject.example.pad_special(of_text_token + 1) - 1


def _predicted(subject: Subject) -> int:
    return int(Game(subject).ends()[0].argmax())
