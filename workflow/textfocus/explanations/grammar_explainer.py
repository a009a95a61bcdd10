"""`textfocus.GrammarSHAP`: the method `grammar_shap` as an object, with a choice of phrases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.explanations.cautions import warn
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.request import Request, read_input
from textfocus.explanations.run import explain_inputs
from textfocus.methods.options import Budget, Estimator
from textfocus.methods.stream import load_method, settings_for
from textfocus.models.base import Background
from textfocus.models.wrappers import as_model
from textfocus.text.levels import Hierarchy, Level
from textfocus.text.tree import Parser, Span
from textfocus.text.words import plain_words


class GrammarSHAP:
    """Shapley values for the phrases of a text, at every level of its parse.

    `model` is anything that `textfocus.explain` takes. A function's absent words are deleted, or
    replaced by the string `mask`, and `classes` names its scores. A classifier sees MASK tokens or,
    with `background`, those texts' tokens. With a `tolerance`, it stops at that expected relative
    error.
    """

    def __init__(
        self,
        model: Any,
        parser: str | Path | Parser = "spacy",
        *,
        budget: Budget = "standard",
        estimator: Estimator = "surrogate",
        output: Output = "logit",
        background: Sequence[str] = (),
        mask: str | None = None,
        classes: Sequence[str] | None = None,
        seed: int = 0,
        tolerance: float | None = None,
    ):
        if isinstance(background, str):
            raise TextFocusError("give a list of texts as the background.")
        given = {"budget": budget, "estimator": estimator, "output": output, "tolerance": tolerance}
        settings = settings_for("grammar_shap", {**given, "background": tuple(background)})
        self._request = Request(
            load_method("grammar_shap"), settings, "phrase", plain_words, seed=seed
        )
        self._parser = parser
        self._model = as_model(model, classes=classes, mask=mask)
        self._model.output_kind(settings.output)
        for text in background:
            self._model.describe_removal(Background(text))

    def explain(
        self,
        text: str | tuple[str, str],
        target: str | int | None = None,
        *,
        levels: Sequence[int] | None = None,
        labels: Sequence[str] | None = None,
        groups: Sequence[Sequence[Span]] | None = None,
        truncate: bool = False,
        windows: bool = False,
    ) -> Explanation:
        """Explain `target`, a class's name or index, or else the predicted class.

        All levels are explained, unless one of these chooses the groups:
        `levels`, by number, with -1 for whole sentences; `labels`, such as `["NP"]`, for the
        largest such constituents; or `groups`, each a list of character spans, adjacent or not.
        With the last two, every other word is a group of its own.
        """
        texts = read_input(text)
        if sum(choice is not None for choice in (levels, labels, groups)) > 1:
            raise TextFocusError("give only one of `levels`, `labels` and `groups`.")
        if groups is not None and (windows or texts[1:]):
            raise TextFocusError("`groups` needs a single text that the model reads whole.")
        request = replace(
            self._parsing_request if groups is None else self._request,
            choose=partial(_choose, levels=levels, labels=labels, groups=groups),
            target=target,
            truncate=truncate,
            windows=windows,
        )
        explanations = list(explain_inputs(self._model.afresh(), [texts], request))
        warn(explanations)
        return explanations[0]

    @cached_property
    def _parsing_request(self) -> Request:
        return self._request.over(self._parser)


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
