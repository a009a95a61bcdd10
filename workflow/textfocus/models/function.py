"""Any function from texts to scores as a model. It reads whole words, and has no gradients."""

import hashlib
import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.core.settings import Output
from textfocus.models.base import Background, Model, Parse, Removal, Subject, Texts
from textfocus.models.example import Example, text_starts
from textfocus.text.words import whole_words

# From a list of texts, or of pairs as tuples, to a score or a row of scores for each.
ScoreFunction = Callable[[list[Any]], Any]


class FunctionModel(Model):
    """`functions` has the one to call for each output. Without "logit", "probability" serves.

    An absent word is deleted, or replaced by the string `mask`. The function gets at most
    `batch_size` texts at a time, none twice, and at most `budget` for one input.
    """

    def __init__(
        self,
        functions: Mapping[Output, ScoreFunction],
        name: str,
        kind: str = "score",
        *,
        mask: str | None = None,
        batch_size: int = 128,
        budget: int | str | None = None,
    ):
        if not isinstance(batch_size, int) or batch_size < 1:
            raise TextFocusError(f"`batch_size` must be a number from 1, not {batch_size!r}.")
        self.name, self.classes = name, []
        self.functions, self.mask = functions, mask
        # GrammarSHAP's budget may be a name, which sets no limit.
        self.budget = int(str(budget)) if str(budget).isdecimal() else None
        self._kind, self._batch_size = kind, batch_size
        self._known: dict[bytes, np.ndarray] = {}

    def read(self, texts: Texts, parse: Parse) -> Example:
        words = [
            (node.start + start, node.end + start, segment)
            for segment, (text, start) in enumerate(zip(texts, text_starts(texts), strict=True))
            for tree in parse(text)
            for node in tree.walk()
            if not node.children
        ]
        table = np.array(words, dtype=int).reshape(-1, 3)
        text, pair_start = "\n".join(texts), text_starts(texts)[1] if texts[1:] else None
        # There is no vocabulary, so a word's id is its checksum.
        ids = np.array([zlib.crc32(text[a:b].lower().encode()) >> 1 for a, b, _ in words], int)
        return Example(ids, text, table[:, :2], table[:, 2], (), pair_start=pair_start)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.scores(list(map(_texts_of, examples)), "logit", np.inf)[0]

    def bind(self, example: Example) -> Subject:
        return FunctionSubject(self, example)

    def output_kind(self, output: Output) -> str:
        if output == "probability" and output not in self.functions:
            raise TextFocusError(
                "probabilities need a Classifier. This model's scores are explained as they are: "
                "leave `output` out."
            )
        return self._kind if output == "logit" else output

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            raise TextFocusError("`background` texts need a Classifier. Leave them out.")
        return "deleted" if self.mask is None else f"replaced by “{self.mask}”"

    def afresh(self) -> "FunctionModel":
        forgetful = copy(self)
        forgetful._known = {}
        return forgetful

    def scores(self, inputs: list[Texts], output: Output, allowed: float) -> tuple[np.ndarray, int]:
        """Inputs × classes, and how many of them were new to the function."""
        function = self.functions.get(output) or self.functions["probability"]
        # By digest, since the variants of a long text would fill the memory.
        keys = [hashlib.blake2b(json.dumps([id(function), x]).encode()).digest() for x in inputs]
        new = [
            (k, x) for k, x in dict(zip(keys, inputs, strict=True)).items() if k not in self._known
        ]
        if len(new) > allowed:
            raise TextFocusError(
                f"this method needs {len(new) - allowed:,} more calls than the budget of "
                f"{self.budget:,}. Raise `budget`, or explain by sentence."
            )
        batches = [new[i : i + self._batch_size] for i in range(0, len(new), self._batch_size)]
        for batch in with_progress(batches, len(batches), "batches of texts"):
            rows = self._checked(function([x if x[1:] else x[0] for _, x in batch]), len(batch))
            self._known.update(zip((key for key, _ in batch), rows, strict=True))
        return np.array([self._known[key] for key in keys]), len(new)

    def _checked(self, returned: Any, count: int) -> np.ndarray:
        try:
            scores = np.asarray(returned, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            scores = np.array(np.nan)
        if scores.ndim not in (1, 2) or len(scores) != count or not np.isfinite(scores).all():
            raise TextFocusError(
                f"for a list of {count} texts, the function must return as many finite "
                f"numbers, or rows of them. It returned {repr(returned)[:80]}."
            )
        width = scores.size // count
        self.classes = self.classes or [str(index) for index in range(width)]
        if width != len(self.classes):
            raise TextFocusError(f"there are {width} scores, so give as many distinct `classes`.")
        return scores.reshape(count, width)


def _texts_of(example: Example) -> Texts:
    """What the function reads: a pair, or one text, which may be a whole mosaic."""
    text, start = example.text, example.pair_start
    return (text,) if start is None else (text[: start - 1], text[start:])


class FunctionSubject(Subject):
    distinct_calls: int

    def __init__(self, model: FunctionModel, example: Example):
        super().__init__(example)
        self._model, self.distinct_calls = model, 0

    def evaluate(self, present: np.ndarray, removal: Removal, output: Output) -> np.ndarray:
        self._model.describe_removal(removal)
        allowed = (self._model.budget or np.inf) - self.distinct_calls
        scores, calls = self._model.scores(list(map(self._texts, present)), output, allowed)
        self.distinct_calls += calls
        return scores

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        if "probability" in self._model.functions:
            present = np.array([[True], [False]]).repeat(len(self.example.token_ids), axis=1)
            return self._model.scores(list(map(self._texts, present)), "probability", np.inf)[0]
        is_distribution = ends.shape[1] > 1 and ends.min() >= 0 and np.allclose(ends.sum(1), 1)
        return ends if is_distribution else None

    def _texts(self, present: np.ndarray) -> Texts:
        example, whole, texts = self.example, _texts_of(self.example), []
        for segment, (text, start) in enumerate(zip(whole, text_starts(whole), strict=True)):
            own = example.segments == segment if whole[1:] else example.is_text
            spans = (example.offsets[own] - start).tolist()
            texts.append(_without(text, spans, present[own], self._model.mask))
        return tuple(texts)


def _without(text: str, spans: list[list[int]], present: np.ndarray, mask: str | None) -> str:
    """The text with its absent words masked or deleted. A deleted word takes one gap with it."""
    written, gap, position, follows_deletion = [text[: spans[0][0]]], "", spans[0][0], False
    for (start, end), is_present in zip(spans, present, strict=True):
        gap, position = gap or text[position:start], end
        word = text[start:end] if is_present else mask
        if word is not None and len(written) == 1:
            written.append(word)
        elif word is not None:
            # `good,bad` without its comma is not `goodbad`.
            merges = follows_deletion and _is_one_word(written[-1][-1:] + word[:1])
            written += [gap or " " * merges, word]
        gap, follows_deletion = (gap, True) if word is None else ("", False)
    return "".join(written) + text[position:]


@cache
def _is_one_word(characters: str) -> bool:
    return len(whole_words(characters)) == 1
