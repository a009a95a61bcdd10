"""Fill a template, and read it as one prompt in which only one field's tokens may be removed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.models.example import Example, text_starts
from textfocus.models.tokens import Tokens

_QUESTION = "Context: {context}\n\nQuestion: {question}"
_FIELD = re.compile(r"\{(context|question|text|pair)\}")


class Template:
    """The whole prompt, with fields such as `{context}`. Other braces are text."""

    def __init__(self, tokens: Tokens, text: str, adds_special_tokens: bool = True):
        self.text, self._tokens = text, tokens
        # Literal text and the fields' names take turns.
        self._parts = _FIELD.split(text)
        self.fields = self._parts[1::2]
        start = tokens.tokenizer.bos_token
        self._adds_special_tokens = adds_special_tokens and not (start and text.startswith(start))

    @classmethod
    def for_questions(cls, tokens: Tokens, given: str | None) -> "Template":
        """The user's, or else a context and a question as a turn of the model's own chat."""
        if given is not None:
            return cls(tokens, given).having(["context"], ["question"])
        if not has_chat(tokens.tokenizer):
            return cls(tokens, f"{_QUESTION}\nAnswer:")
        turn = [{"role": "user", "content": _QUESTION}]
        chat = tokens.tokenizer.apply_chat_template(
            turn, tokenize=False, add_generation_prompt=True
        )
        return cls(tokens, chat, adds_special_tokens=False)

    def having(self, once: Sequence[str], optional: Sequence[str]) -> "Template":
        for name in once:
            if self.fields.count(name) != 1:
                raise TextFocusError(f"the template must hold {{{name}}} exactly once. Change it.")
        if others := set(self.fields) - {*once, *optional}:
            raise TextFocusError(
                f"the template's {{{min(others)}}} has no value here. Its fields may be: "
                f"{', '.join(f'{{{name}}}' for name in (*once, *optional))}."
            )
        return self

    def read(self, removable: dict[str, str], **fixed: str) -> Example:
        """The prompt's tokens. Those of the n-th `removable` field have the segment n."""
        values = removable | fixed
        pieces = [values[part] if place % 2 else part for place, part in enumerate(self._parts)]
        starts = np.cumsum([0, *map(len, pieces)])
        prompt, (token_ids, spans) = "".join(pieces), self._encode(pieces, starts)
        segments, offsets = np.full(len(token_ids), -1), np.zeros_like(spans)
        texts = list(removable.values())
        for segment, (name, shift) in enumerate(zip(removable, text_starts(texts), strict=True)):
            first, last = starts[2 * self.fields.index(name) + 1 :][:2]
            own = [_is_within(prompt, span, first, last) for span in spans.tolist()]
            segments[own], offsets[own] = segment, spans[own].clip(first, last) - first + shift
        pair_start = text_starts(texts)[1] if texts[1:] else None
        return Example(token_ids, "\n".join(texts), offsets, segments, (), pair_start=pair_start)

    def gap_after(self, example: Example, has_encoder: bool) -> str:
        """What stands between a prompt and its answer: a space, if that goes on in mid-line."""
        added = self._tokens.tokenizer.added_tokens_decoder
        starts_anew = has_encoder or self.text[-1].isspace() or int(example.token_ids[-1]) in added
        return "" if starts_anew else " "

    def _encode(self, pieces: list[str], starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As one string. But a special token within a field must not end the user's turn, so then
        each piece is read on its own, and the fields' special tokens as their characters."""
        if not any(map(self._tokens.structural_tokens_in, pieces[1::2])):
            return self._stock("".join(pieces), self._adds_special_tokens)
        parts = [
            self._tokens.encode([piece])[0] if place % 2 else self._stock(piece, False)
            for place, piece in enumerate(pieces)
        ]
        frame = self._tokens.frame
        around = (frame.prefix, frame.suffix) if self._adds_special_tokens else ([], [])
        ids = np.concatenate([around[0], *(ids for ids, _ in parts), around[1]]).astype(np.int64)
        spans = np.concatenate(
            [own + start for (_, own), start in zip(parts, starts, strict=False)]
        )
        return ids, np.pad(spans, (tuple(map(len, around)), (0, 0)))

    def _stock(self, text: str, add_special_tokens: bool) -> tuple[np.ndarray, np.ndarray]:
        found = self._tokens.tokenizer(
            text, add_special_tokens=add_special_tokens, return_offsets_mapping=True, verbose=False
        )
        spans = np.array(found["offset_mapping"], np.int64).reshape(-1, 2)
        return np.array(found["input_ids"], np.int64), spans


def _is_within(prompt: str, token: Sequence[int], first: int, last: int) -> bool:
    """Whether a token belongs to this field. One that also holds a letter of the template stays."""
    start, end = token
    if start == end:  # a space, to which some tokenizers give no width
        return first < start <= last
    return start < last and end > first and not (prompt[start:first] + prompt[last:end]).strip()


def has_chat(tokenizer: Any) -> bool:
    return bool(getattr(tokenizer, "chat_template", None))
