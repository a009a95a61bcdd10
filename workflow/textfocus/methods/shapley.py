"""The phrase explainers as attribution methods. No group crosses a mosaic's separators."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from textfocus.methods import baselines
from textfocus.methods.games import TokenGame
from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import (
    GrammarShapSettings,
    KernelShapSettings,
    PartitionShapSettings,
    ReplacementSettings,
)
from textfocus.models.classifier import Classifier
from textfocus.parsing import load_parser
from textfocus.parsing.levels import Hierarchy, group_of_word
from textfocus.parsing.tree import Node, plain_words
from textfocus.shapley.estimator import coalitions_within, estimate_levels


def kernel_shap(
    classifier: Classifier, examples: Sequence[Example], settings: KernelShapSettings
) -> Iterator[Attribution]:
    for example in examples:
        words = _Players(classifier, example, settings)
        values = baselines.kernel_shap(words.game, words.each, settings.samples, example.seed)
        yield words.attribution(values)


def partition_shap(
    classifier: Classifier, examples: Sequence[Example], settings: PartitionShapSettings
) -> Iterator[Attribution]:
    for example in examples:
        words = _Players(classifier, example, settings)
        yield words.attribution(baselines.partition_shap(words.game, words.by_text, settings.calls))


def grammar_shap(
    classifier: Classifier, examples: Sequence[Example], settings: GrammarShapSettings
) -> Iterator[Attribution]:
    parser = load_parser(settings.parser)
    for example in examples:
        phrases = _Players(classifier, example, settings, parser.parse, settings.level)
        budget = coalitions_within(settings.budget, [phrases.each], settings.estimator)
        game = partial(phrases.game.outputs, replacement=phrases.game.replacements[0])
        [estimate] = estimate_levels(game, [phrases.each], budget, settings.estimator, example.seed)
        yield phrases.attribution(estimate.values)


class _Players:
    """The groups of an example's texts at one level of their parses, and their game."""

    def __init__(
        self,
        classifier: Classifier,
        example: Example,
        settings: ReplacementSettings,
        parse: Callable[[str], list[Node]] = plain_words,
        level: int = 0,
    ):
        self._example = example
        self._of_token = np.full(len(example.token_ids), -1)
        self.by_text: list[list[str]] = []
        for segment in np.unique(example.segments[example.is_text]):
            tokens = example.segments == segment
            offsets = example.offsets[tokens]
            text = example.text[offsets.min() : offsets.max()]
            hierarchy = Hierarchy.build(parse(text), offsets - offsets.min())
            groups = hierarchy.levels()[: level + 1][-1]
            first = self._of_token.max() + 1
            self._of_token[tokens] = first + group_of_word(groups)[hierarchy.word_of_token]
            self.by_text.append([text[slice(*hierarchy.spans(group)[0])] for group in groups])
        self.each = np.arange(self._of_token.max() + 1)
        frame = classifier.tokens.frame
        inner = slice(len(frame.prefix), len(example.token_ids) - len(frame.suffix))
        self.game = TokenGame(
            classifier,
            example.token_ids[inner],
            self._of_token[inner],
            settings.output,
            absent=settings.baseline,
        )

    def attribution(self, values: np.ndarray) -> Attribution:
        """`values` is groups × classes. A group's tokens share its value evenly."""
        players = self._of_token[self._example.is_text]
        shares = values[:, list(self._example.targets)].T / np.bincount(players)
        return Attribution(self._example.pad_special(shares[:, players]), self.game.model_calls)
