"""The model's outputs for texts with some of their words deleted."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textfocus.audits.rows import texts_of
from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.models.base import Model, Span, Texts
from textfocus.models.example import Example
from textfocus.text.words import whole_words

_INPUTS_AT_ONCE = 64

Places = tuple[int, ...]  # of words, within their text
Windows = tuple[Texts, ...]  # an input as the model reads it


class Answer(NamedTuple):
    outputs: np.ndarray
    probabilities: np.ndarray | None


class Text:
    """An explained input. Its windows stay where they are, so that only the deletion counts."""

    def __init__(self, model: Model, record: Mapping[str, Any]):
        self.words = [word.lower() for word in record["words"]]
        self._model, self._record, self._texts = model, record, texts_of(record)

    def places(self, word: str, is_phrase: bool = False) -> list[Places]:
        """Each occurrence of a word or a phrase. Those of `very very` do not overlap."""
        if not is_phrase:
            return [(place,) for place, own in enumerate(self.words) if own == word]
        found: list[Places] = []
        fields = self._record["fields"]
        for place in range(len(self.words) - 1):
            is_free = fields[place] == fields[place + 1] and not (found and place in found[-1])
            if is_free and " ".join(self.words[place : place + 2]) == word:
                found.append((place, place + 1))
        return found

    def random_others(self, places: Places, draw: int = 0) -> Places:
        """As many other words, or all there are. Most words of a text get the same ones, which
        saves model calls."""
        random = np.random.default_rng(stable_hash(self._record["lot"], draw))
        order = random.permutation(len(self.words)).tolist()
        return tuple([place for place in order if place not in places][: len(places)])

    def without(self, places: Places) -> Windows | None:
        """None if a text would be left empty."""
        words = [[self._record[key][i] for key in ("fields", "starts", "ends")] for i in places]
        windows = []
        for spans in self._windows:
            parts = []
            for field, (text, (first, last)) in enumerate(zip(self._texts, spans, strict=True)):
                inside = [(a, b) for own, a, b in words if own == field and first <= a < last]
                parts.append(delete(text[first:last], [(a - first, b - first) for a, b in inside]))
            if not all(part.strip() for part in parts):
                return None
            windows.append(tuple(parts))
        return tuple(windows)

    @cached_property
    def _windows(self) -> list[tuple[Span, ...]]:
        return self._model.fit(self._texts, windows=True, truncate=False)


def delete(text: str, spans: Iterable[Span]) -> str:
    """The text as if these words had never been typed: with no double gap, and none merged."""
    for start, end in sorted(spans, reverse=True):
        before, after = text[:start], text[end:]
        if not before:
            after = after.lstrip()
        elif not after[:1].isalnum():
            before = before.rstrip(" ")
        elif before[-1].isalnum() and len(whole_words(before[-1] + after[0])) == 1:
            before += " "
        text = before + after
    return text


def ask(model: Model, inputs: Iterable[Windows]) -> dict[Windows, Answer]:
    """Each input's mean output over its windows, unless the model fails on one of them."""
    distinct = list(dict.fromkeys(inputs))
    windows = list(dict.fromkeys(window for one in distinct for window in one))
    windows.sort(key=lambda texts: sum(map(len, texts)))
    batches = [windows[i : i + _INPUTS_AT_ONCE] for i in range(0, len(windows), _INPUTS_AT_ONCE)]
    examples: dict[Texts, Example] = {}
    outputs: dict[Texts, np.ndarray] = {}
    for batch in with_progress(batches, len(batches), "removing words, batches"):
        examples.update((texts, _read_window(model, texts)) for texts in batch)
        try:
            outputs.update(zip(batch, model.predict([examples[one] for one in batch]), strict=True))
        except TextFocusError:
            for texts in batch:
                with suppress(TextFocusError):
                    [outputs[texts]] = model.predict([examples[texts]])
    answered = [one for one in distinct if all(window in outputs for window in one)]
    return {one: _answer(model, examples[one[0]], [outputs[w] for w in one]) for one in answered}


def _read_window(model: Model, texts: Texts) -> Example:
    example = model.read(texts, whole_words)
    if len(example.token_ids) <= model.frame.max_tokens:
        return example
    # A deletion can split a neighbour into more tokens, and so overfill a window.
    [spans] = model.fit(texts, windows=False, truncate=True)
    return model.read(tuple(t[slice(*s)] for t, s in zip(texts, spans, strict=True)), whole_words)


def _answer(model: Model, example: Example, outputs: Sequence[np.ndarray]) -> Answer:
    mean = np.mean(outputs, axis=0, dtype=float)
    probabilities = model.bind(example).probabilities(mean[None], "logit")
    return Answer(mean, None if probabilities is None else probabilities[0])
