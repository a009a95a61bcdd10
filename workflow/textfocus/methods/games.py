"""The games whose players are a text's words."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.core.settings import Output, SpecialToken
from textfocus.parsing.levels import Span

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier

ScoreFunction = Callable[[list[str]], Any]

_COALITIONS_AT_ONCE = 128


class TokenGame:
    """An absent word's tokens become MASK, or those at their positions in background texts."""

    def __init__(
        self,
        classifier: "Classifier",
        token_ids: np.ndarray,
        word_of_token: np.ndarray,
        output: Output = "logit",
        background: Sequence[str] = (),
        closing_token_plays: bool = False,
        absent: SpecialToken = "mask",
    ):
        """A token of word -1 stays. With `closing_token_plays`, the last SEP is one more player."""
        frame = classifier.tokens.frame
        self._classifier, self._output = classifier, output
        self._token_ids = frame.wrap(token_ids)
        closing = word_of_token.max() + 1 if closing_token_plays else -1
        self._player_of_token = np.array(
            [-1] * len(frame.prefix) + list(word_of_token) + [closing] * len(frame.suffix)
        )
        self.replacements = self._replacements(background, absent)
        self.model_calls = 0

    def __call__(self, present: np.ndarray) -> np.ndarray:
        def mean_output(batch: np.ndarray) -> np.ndarray:
            return np.mean([self.outputs(batch, ids) for ids in self.replacements], axis=0)

        return _in_batches(mean_output, present)

    def outputs(self, present: np.ndarray, replacement: np.ndarray | None) -> np.ndarray:
        """With one sequence of replacements, or with None to delete the absent words."""
        from textfocus.models.coalitions import evaluate_coalitions

        self.model_calls += len(present)
        tokens = present[:, self._player_of_token] | (self._player_of_token < 0)
        return evaluate_coalitions(
            self._classifier, self._token_ids, tokens, self._output, replacement
        )

    def _replacements(self, background: Sequence[str], absent: SpecialToken) -> np.ndarray:
        tokens, length = self._classifier.tokens, len(self._token_ids)
        if not background:
            return np.full((1, length), tokens.special_id(absent))
        padded = np.full((len(background), length), tokens.special_id("pad"))
        for row, text in zip(padded, tokens.encode(background), strict=True):
            ids = tokens.frame.wrap(text.token_ids)[:length]
            row[: len(ids)] = ids
        return padded


class TextGame:
    """For any function from texts to scores. An absent word is replaced by the string `mask`."""

    def __init__(self, score: ScoreFunction, text: str, words: Sequence[Span], mask: str):
        self._score, self._mask = score, mask
        self._words = [text[start:end] for start, end in words]
        edges = [0, *(edge for word in words for edge in word), len(text)]
        self._gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        self.model_calls = 0

    def __call__(self, present: np.ndarray) -> np.ndarray:
        return _in_batches(self._outputs, present)

    def _outputs(self, present: np.ndarray) -> np.ndarray:
        self.model_calls += len(present)
        returned = self._score([self._masked(row) for row in present])
        try:
            scores = np.asarray(returned, dtype=float)
        except (TypeError, ValueError):
            scores = np.array(np.nan)
        if (
            scores.ndim not in (1, 2)
            or len(scores) != len(present)
            or not np.isfinite(scores).all()
        ):
            raise TextFocusError(
                f"for a list of {len(present)} texts, the function must return as many finite "
                f"numbers, or rows of them. It returned {repr(returned)[:80]}."
            )
        return scores.reshape(len(present), -1)

    def _masked(self, present: np.ndarray) -> str:
        parts = zip(self._words, present, self._gaps[1:], strict=True)
        return self._gaps[0] + "".join((w if kept else self._mask) + gap for w, kept, gap in parts)


def _in_batches(evaluate: Callable[[np.ndarray], np.ndarray], present: np.ndarray) -> np.ndarray:
    batches = np.array_split(present, -(-len(present) // _COALITIONS_AT_ONCE))
    outputs = with_progress(map(evaluate, batches), len(batches), "batches of coalitions")
    return np.concatenate(list(outputs))
