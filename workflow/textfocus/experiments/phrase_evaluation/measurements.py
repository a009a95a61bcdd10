"""Measure each phrase explainer on sentences whose phrases carry sentiment labels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

from textfocus.core.progress import with_progress
from textfocus.core.settings import Output
from textfocus.experiments.phrase_evaluation.plausibility import agreement, phrase_value
from textfocus.experiments.phrases import GrammarSettings
from textfocus.experiments.phrases.explainers import read_texts
from textfocus.experiments.phrases.records import EXPLANATIONS, load_trees
from textfocus.experiments.removal import probability_games
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.records import load_explanation
from textfocus.methods.game import Game
from textfocus.methods.shapley.estimator import estimate_levels, fewest_coalitions
from textfocus.models.base import Subject
from textfocus.models.classifier import Classifier
from textfocus.models.wrappers import as_model
from textfocus.ranking import schemas
from textfocus.ranking.perturbation import perturbation_scores
from textfocus.text.levels import Hierarchy, group_of_word
from textfocus.text.words import plain_words

_WORDS_IN_A_PHRASE = 3
_RANDOM_ORDERS = 5
_SEPARATOR_COALITIONS = 128


def measure_phrases(
    classifier: Classifier,
    texts: Path,
    explanations: list[Path],
    settings: GrammarSettings,
    positive_class: int,
    seed: int,
    measures: Path,
) -> None:
    """Write `measures`, with a row for each parsed text, explainer and measure.

    `explanations` has a file for each explainer, named after it.
    """
    model = as_model(classifier).variant(settings.precision, None)
    parsed, background, _ = read_texts(texts, settings.background_texts)
    stored = {path.stem: EXPLANATIONS.read(path)["explanation"] for path in explanations}
    rows: list[tuple[int, str, str, float | None]] = []
    for index in with_progress(range(parsed.height), parsed.height, "measure phrases"):
        text, trees = parsed.select("text", "trees").row(index)
        example = model.read((text,), plain_words)
        subject = model.bind(example)
        hierarchy = Hierarchy.build(load_trees(trees), example.offsets[example.is_text])
        explained = {name: load_explanation(records[index]) for name, records in stored.items()}
        found = deletion_and_insertion(subject, hierarchy, explained, seed + index)
        rows += [(index, name, *item) for name, values in found.items() for item in values.items()]
        rows += [(index, *row) for row in _agreements(hierarchy, explained, positive_class)]
        for name, others in (("grammar_shap", []), ("grammar_shap_background", background)):
            share = separator_share(subject, hierarchy, others, settings.output, seed)
            rows.append((index, name, "separator_share", share))
    table = pl.DataFrame(rows, schema=schemas.MEASURES.columns, orient="row")
    schemas.MEASURES.write(table, measures)


def _agreements(
    hierarchy: Hierarchy, explained: dict[str, Explanation], positive_class: int
) -> Iterator[tuple[str, str, float | None]]:
    # The whole sentence is left out: its value says only whether the model is right.
    sentiments = {
        hierarchy.spans(group)[0]: int(group.label)
        for level in hierarchy.levels()[:-1]
        for group in level
    }
    for name, explanation in explained.items():
        for measure, value in agreement(explanation, sentiments, positive_class).items():
            yield name, measure, value


def deletion_and_insertion(
    subject: Subject,
    hierarchy: Hierarchy,
    explanations: Mapping[str, Explanation],
    seed: int,
) -> dict[str, dict[str, float]]:
    """Measure how the prediction moves as each explainer's top phrases are removed or kept.

    All rank the same phrases, of about three words each. Returns the measures by the explainer's
    name, and those of random orders under `random`.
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
    """Return the closing SEP's share of all absolute value, if it may be absent like any word."""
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
    """Return each token's player, given those of the text's tokens. A special one gets -1."""
    return subject.example.pad_special(of_text_token + 1) - 1


def _predicted(subject: Subject) -> int:
    return int(Game(subject).ends()[0].argmax())
