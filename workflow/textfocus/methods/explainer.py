"""The GrammarSHAP explainer."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, validated
from textfocus.explanations.explanation import Explanation, assemble, class_name
from textfocus.methods.games import ScoreFunction, TextGame, TokenGame
from textfocus.parsing import load_parser
from textfocus.parsing.levels import Hierarchy, Level, Span, group_of_word
from textfocus.parsing.tree import Node, Parser, plain_words
from textfocus.shapley.estimator import coalitions_within, estimate_levels
from textfocus.shapley.game import CachedGame
from textfocus.shapley.options import Budget, Estimator, ExplainerSettings

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier


class GrammarSHAP:
    """Shapley values for the phrases of a text, at every level of its parse.

    `model` is a `Classifier`, or any function from a list of texts to a score, or a row of
    scores, for each. A function sees the string `mask` in place of an absent word, and `classes`
    names its scores. A classifier sees MASK tokens or, with `background`, those texts' tokens.
    """

    def __init__(
        self,
        model: "Classifier | ScoreFunction",
        parser: str | Path | Parser = "spacy",
        *,
        budget: Budget = "standard",
        estimator: Estimator = "surrogate",
        output: Output = "logit",
        background: Sequence[str] = (),
        mask: str = "[MASK]",
        classes: Sequence[str] | None = None,
        seed: int = 0,
    ):
        if callable(model) and (background or output != "logit"):
            raise TextFocusError(
                "`background` and `output` need a Classifier. A function's scores are explained "
                "as they are, with `mask` for absent words."
            )
        if isinstance(background, str) or not (callable(model) or hasattr(model, "tokens")):
            raise TextFocusError(
                "give Classifier.load(...) or a function as the model, and a list of texts as the "
                "background."
            )
        given = {"budget": budget, "estimator": estimator, "output": output}
        self._settings = validated(ExplainerSettings, given)
        self._model, self._parser_source = model, parser
        self._background, self._mask, self._seed = list(background), mask, seed
        self._classes = list(classes or ([] if callable(model) else model.classes))

    def explain(
        self,
        text: str,
        target: str | int | None = None,
        *,
        levels: Sequence[int] | None = None,
        labels: Sequence[str] | None = None,
        groups: Sequence[Sequence[Span]] | None = None,
        truncate: bool = False,
    ) -> Explanation:
        """Explain `target`, a class's name or index, or else the predicted class.

        All levels are explained, unless one of these chooses the groups:
        `levels`, by number, with -1 for whole sentences; `labels`, such as `["NP"]`, for the
        largest such constituents; or `groups`, each a list of character spans, adjacent or not.
        With the last two, every other word is a group of its own.
        """
        if sum(choice is not None for choice in (levels, labels, groups)) > 1:
            raise TextFocusError("give only one of `levels`, `labels` and `groups`.")
        if target is not None and self._classes:
            target = class_name(self._classes, target)  # fail before the work, not after it
        kept = self._fitted(text, truncate)
        trees = self._parser.parse(kept) if groups is None else plain_words(kept)
        hierarchy, game = self._game(kept, trees)
        chosen = _choose(hierarchy, levels, labels, groups)
        groupings = [group_of_word(level) for level in chosen]
        cached = CachedGame(game)
        estimator, calls_each = self._settings.estimator, max(1, len(self._background))
        budget = coalitions_within(self._settings.budget, groupings, estimator, calls_each)
        estimates = estimate_levels(cached, groupings, budget, estimator, self._seed)
        ends = cached(np.array([[True], [False]]).repeat(len(hierarchy.words), axis=1))
        explanation = assemble(
            "GrammarSHAP, background set" if self._background else "GrammarSHAP",
            kept,
            hierarchy,
            chosen,
            estimates,
            ends=ends,
            classes=self._class_names(ends.shape[1]),
            output_kind="score" if callable(self._model) else self._settings.output,
            model_calls=game.model_calls,
            cut_characters=len(text) - len(kept),
        )
        return explanation if target is None else explanation.for_class(target)

    @cached_property
    def _parser(self) -> Parser:
        source = self._parser_source
        return load_parser(source) if isinstance(source, str | Path) else source

    def _game(self, text: str, trees: list[Node]) -> tuple[Hierarchy, TokenGame | TextGame]:
        if callable(self._model):
            hierarchy = Hierarchy.build(trees)
            return hierarchy, TextGame(self._model, text, hierarchy.words, self._mask)
        token_ids, offsets = self._model.tokens.encode([text])[0]
        hierarchy = Hierarchy.build(trees, offsets)
        return hierarchy, TokenGame(
            self._model, token_ids, hierarchy.word_of_token, self._settings.output, self._background
        )

    def _fitted(self, text: str, truncate: bool) -> str:
        if re.search("[\ud800-\udfff]", text):
            raise TextFocusError("the text is not valid Unicode. Give it as UTF-8.")
        if callable(self._model):
            return text
        tokens, room = self._model.tokens, self._model.tokens.frame.room()
        while len(offsets := tokens.encode([text])[0].offsets) > room:
            if not truncate:
                raise TextFocusError(
                    f"the text has {len(offsets)} tokens, and the model takes {room}. "
                    "Shorten it, or have it cut with --truncate (truncate=True)."
                )
            end = min(offsets[room, 0], len(text) - 1)
            # Back to the last whole word, if there is one.
            text = re.sub(r"\s+\S*\Z", "", text[:end]) or text[:end]
        return text

    def _class_names(self, count: int) -> list[str]:
        names = self._classes or [str(index) for index in range(count)]
        if len(set(names)) != count or len(names) != count:
            raise TextFocusError(f"there are {count} scores, so give as many distinct `classes`.")
        return names


def _choose(
    hierarchy: Hierarchy,
    levels: Sequence[int] | None,
    labels: Sequence[str] | None,
    groups: Sequence[Sequence[Span]] | None,
) -> list[Level]:
    if groups is not None:
        return [hierarchy.by_spans(groups)]
    if labels is not None:
        return [hierarchy.by_label([labels] if isinstance(labels, str) else labels)]
    every = hierarchy.levels()
    if levels is None:
        return every
    if not levels or not all(-len(every) <= level < len(every) for level in levels):
        raise TextFocusError(f"this text has levels 0 to {len(every) - 1}. Choose among those.")
    return [every[level] for level in sorted({level % len(every) for level in levels})]
