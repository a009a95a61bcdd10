"""The result of explaining one input, whatever the method and the model."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textfocus.core.errors import TextFocusError, unknown
from textfocus.core.files import FORMAT_VERSION
from textfocus.text.tree import Span

if TYPE_CHECKING:
    import polars as pl
    import shap

# An interaction is marked if it passes two standard errors and this share of the largest value.
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True)
class Phrase:
    """A token, a word or a group of words, with its value for the explained class.

    `spans` has its characters: several spans if its words are not adjacent. They count within
    the text if `field` is 0, and within a pair's second text if it is 1.
    """

    text: str
    start: int
    end: int
    spans: tuple[Span, ...]
    label: str
    value: float
    stderr: float
    parts_sum: float | None  # of its parts on the level below, if it has several there
    interacts: bool  # whether `value` clearly differs from `parts_sum`
    field: int = 0


class PhraseValues(NamedTuple):
    """A phrase with a value and a standard error for each explained class."""

    field: int
    spans: tuple[Span, ...]
    label: str
    values: list[float]
    stderr: list[float]


class AnswerFacts(NamedTuple):
    """What an explanation knows of a traced answer.

    Each list has an entry for each class: the whole answer and then, if it has several, its
    sentences.
    """

    question: str
    spans: list[Span]  # within the answer
    is_given: bool  # by the user, where otherwise the model wrote it
    with_context: list[float]  # the log-probability
    without_context: list[float]  # the same when the whole context is deleted
    needs_context: list[bool]  # whether the context makes it clearly likelier


@dataclass(frozen=True)
class ExplanationFacts:
    """What an explanation knows of all its classes, and of how it was made."""

    title: str  # the method's name for readers
    output_kind: str  # logit, probability or score
    outputs: list[float]  # for each class
    baseline_outputs: list[float]  # for each class, with every word absent
    probabilities: list[float] | None  # for each class
    explained: list[int]  # the classes that have values, in the order of those
    levels: list[list[PhraseValues]]  # each in reading order
    unit: str = "phrase"  # or token, word or sentence
    absent: str = "replaced"  # what becomes of an absent word: "deleted", "replaced by [MASK]"
    model: str | None = None
    parser: str | None = None  # with its language, if that is known
    classes_are_numbers: bool = False  # whether an integer names a class, rather than its place
    answer: AnswerFacts | None = None
    # What else decided the model's output, such as its prompt, by the name that readers see.
    provenance: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Explanation:
    """How much each part of an input adds to the model's output for the class `target`.

    Where the method is complete, each level's values sum to `output - baseline_output`.
    """

    text: str
    classes: list[str]
    target: str
    model_calls: int
    cut_characters: int  # from the end of the text, to fit the model
    method: str
    _facts: ExplanationFacts
    pair: str | None = None  # a pair's second text
    answer: str | None = None  # what a generative model wrote; a classifier has none
    notes: tuple[str, ...] = ()  # what a reader should know before trusting the values
    windows: int = 1  # how many parts the model read the text in

    @property
    def predicted(self) -> str:
        """The class with the highest output, or else the class that stands for the whole answer."""
        if self.answer is not None:
            return self.classes[0]
        return self.classes[int(np.argmax(self._facts.outputs))]

    @property
    def probability(self) -> float | None:
        """The model's probability of `target`, or None if it gives none, as in regression."""
        probabilities = self._facts.probabilities
        return None if probabilities is None else probabilities[self.classes.index(self.target)]

    @property
    def output(self) -> float:
        """The model's output for `target`, which the values explain."""
        return self._facts.outputs[self.classes.index(self.target)]

    @property
    def baseline_output(self) -> float:
        """The output with every word absent."""
        return self._facts.baseline_outputs[self.classes.index(self.target)]

    @cached_property
    def levels(self) -> list[list[Phrase]]:
        """Partitions of the input, from the smallest parts up. Most methods have only one."""
        column = self._facts.explained.index(self.classes.index(self.target))
        levels: list[list[Phrase]] = []
        for level in self._facts.levels:
            notable = _NOTABLE_SHARE * max(abs(phrase.values[column]) for phrase in level)
            below = levels[-1] if levels else []
            levels.append([self._phrase(phrase, column, below, notable) for phrase in level])
        return levels

    def for_class(self, target: str | int) -> "Explanation":
        """The same explanation for another class, by name or index. It costs no model call."""
        index = class_index(self.classes, target, self._facts.classes_are_numbers)
        if index not in self._facts.explained:
            raise TextFocusError(
                f"only {len(self._facts.explained)} of this model's classes were explained. "
                f"Explain the text again, with target={self.classes[index]!r}."
            )
        return replace(self, target=self.classes[index])

    def to_dict(self) -> dict[str, Any]:
        """What `textfocus explain --json` prints."""
        return {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "text": self.text,
            "pair": self.pair,
            "answer": self.answer,
            "question": self._facts.answer and self._facts.answer.question,
            "cut_characters": self.cut_characters,
            "classes": self.classes,
            "predicted": self.predicted,
            "target": self.target,
            "probability": self.probability,
            "model_calls": self.model_calls,
            "output_kind": self._facts.output_kind,
            "output": self.output,
            "baseline_output": self.baseline_output,
            "notes": list(self.notes),
            "provenance": dict(self._facts.provenance),
            "levels": [[dict(vars(phrase)) for phrase in level] for level in self.levels],
        }

    def to_frame(self) -> "pl.DataFrame":
        """A row for each phrase of each level."""
        import polars as pl

        rows = [
            {"level": number, **vars(phrase), "spans": list(map(list, phrase.spans))}
            for number, level in enumerate(self.levels)
            for phrase in level
        ]
        return pl.DataFrame(rows, schema_overrides={"parts_sum": pl.Float64})

    def to_shap(self, level: int = 0) -> "shap.Explanation":
        """One level, for shap's plots."""
        import shap

        phrases = self.levels[level]
        return shap.Explanation(
            values=np.array([phrase.value for phrase in phrases]),
            base_values=self.baseline_output,
            data=np.array([f"{phrase.text} " for phrase in phrases]),
            feature_names=[phrase.text for phrase in phrases],
            error_std=np.array([phrase.stderr for phrase in phrases]),
        )

    def to_html(self) -> str:
        """A page that needs nothing outside itself."""
        from textfocus.explanations.page import explanation_page

        return explanation_page(self)

    def save(self, path: str | Path, *, level: int | None = None, tree: bool | None = None) -> None:
        """Write a page (.html), `to_dict` (.json) or a figure (.svg, .png or .tex), by the suffix.

        A figure highlights the text at `level`, by default that of the strongest phrase. Below it
        stands the tree of all levels, by default if there are several and the text is short.
        """
        from textfocus.explanations.files import save_explanation

        save_explanation(self, Path(path), level, tree)

    def __str__(self) -> str:
        """What `textfocus explain` prints, without its colours."""
        from textfocus.explanations.terminal import explanation_lines

        return "\n".join(explanation_lines(self, colour=False))

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 60 else f"{self.text[:59]}…"
        return f"<Explanation of {self.target!r} by {self.method}, for {text!r}>"

    def _repr_html_(self) -> str:
        from textfocus.explanations.page import notebook_frame

        return notebook_frame(self)

    def _phrase(
        self, phrase: PhraseValues, column: int, below: Sequence[Phrase], notable: float
    ) -> Phrase:
        start, end = phrase.spans[0][0], phrase.spans[-1][1]
        value, stderr = phrase.values[column], phrase.stderr[column]
        first, stop = (
            bisect_left(below, (phrase.field, edge), key=lambda part: (part.field, part.start))
            for edge in (start, end)
        )
        parts = below[first:stop]
        parts_sum = sum(part.value for part in parts) if len(parts) > 1 else None
        noise = 2 * np.linalg.norm([stderr, *(part.stderr for part in parts)])
        source = self.pair if phrase.field and self.pair is not None else self.text
        return Phrase(
            text=" … ".join(source[slice(*span)] for span in phrase.spans),
            start=start,
            end=end,
            spans=phrase.spans,
            label=phrase.label,
            value=value,
            stderr=stderr,
            parts_sum=parts_sum,
            interacts=parts_sum is not None
            and bool(abs(value - parts_sum) > max(noise, notable, 1e-9)),
            field=phrase.field,
        )


def of_answer(explanation: Explanation, answer: str, facts: AnswerFacts) -> Explanation:
    """Return the explanation as one of this `answer`, whose sentences are its classes."""
    return replace(explanation, answer=answer, _facts=replace(explanation._facts, answer=facts))


def class_index(classes: Sequence[str], target: str | int, are_numbers: bool = False) -> int:
    """The class of that name, or else of that index. If they `are_numbers`, only names count."""
    if isinstance(target, str) or are_numbers:
        target = str(target)
        matches = [name for name in classes if name.casefold() == target.casefold()]
        if target in matches or len(matches) == 1:
            return classes.index(target if target in matches else matches[0])
        if are_numbers or not target.isdecimal():
            raise unknown("class", target, classes)
    elif not isinstance(target, int | np.integer | np.bool_):
        raise TextFocusError(f"give a class's name or index as the target, not {target!r}.")
    if not 0 <= int(target) < len(classes):
        raise TextFocusError(f"there is no class {target}. Use 0 to {len(classes) - 1}, or a name.")
    return int(target)
