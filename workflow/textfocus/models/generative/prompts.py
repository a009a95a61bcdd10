"""Templates, and the one place where a prompt and what follows it are turned into tokens."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.models.example import Example, text_starts
from textfocus.models.generative.generator import Generator
from textfocus.models.tokens import EncodedText

_FIELD = re.compile(r"\{(context|question|text|pair)\}")
# Chat templates that ask for today's date get this one, so that a prompt is the same every day.
# It is the one that Llama 3's templates fall back on.
_TODAY = datetime(2024, 7, 26)
_ASKS_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_OPENING_TOKENS = 8  # enough to spell the start of a thought


class _Thought(NamedTuple):
    """How a family of reasoning models marks the thought that comes before its answer."""

    start: str
    end: str
    empty: str  # after this text, the model writes its answer at once


_THOUGHTS = (
    _Thought("<think>", "</think>", "<think>\n\n</think>\n\n"),
    _Thought("[THINK]", "[/THINK]", "[THINK][/THINK]"),
    _Thought("<|channel|>analysis", "<|channel|>final<|message|>", "<|channel|>final<|message|>"),
)


@dataclass(frozen=True, kw_only=True)
class Prompt(Example):
    """A filled template. Its `text` has only the fields whose tokens may be removed."""

    pieces: tuple[str, ...]  # the template's own text and the fields' values, in turns

    def with_tokens(self, token_ids: Sequence[int] | np.ndarray) -> Self:
        """The prompt with its end tokenised otherwise. Tokens that are new are never removed."""
        kept = shared_length([self.token_ids, token_ids])

        def resized(column: np.ndarray, filler: int) -> np.ndarray:
            new = np.full((len(token_ids) - kept, *column.shape[1:]), filler)
            return np.concatenate([column[:kept], new])

        return replace(
            self,
            token_ids=np.array(token_ids, np.int64),
            offsets=resized(self.offsets, 0),
            segments=resized(self.segments, -1),
            groups=None if self.groups is None else resized(self.groups, -1),
        )


class Template:
    """The whole text of a model's prompts, with fields such as `{context}`. Other braces are text.

    For a reasoning model, the template ends with an empty thought. A real thought would repeat
    the input, so that the answer would seem not to depend on the input.
    """

    def __init__(self, generator: Generator, text: str, is_chat: bool = False):
        self.text, self._generator, self._tokens = text, generator, generator.tokens
        self.fields: list[str] = _FIELD.findall(text)
        frame, start = self._tokens.frame, generator.tokenizer.bos_token
        is_framed = is_chat or (start and text.startswith(start))
        self._prefix = [] if is_framed else frame.prefix
        # After an end token, a decoder would start another document.
        self._suffix = [] if is_framed or not generator.has_encoder else frame.suffix
        self.text = self._past_thought()
        # What stands between the prompt and its answer.
        self.gap = " " if self._needs_space() else ""

    @classmethod
    def in_chat(cls, generator: Generator, text: str) -> Self:
        """The template in which `text` is the user's turn of the model's own chat."""
        return cls(generator, _chat_turn(generator.tokenizer, text), is_chat=True)

    def require(self, once: Sequence[str], optional: Sequence[str] = ()) -> None:
        """Refuse a template that lacks or repeats a field of `once`, or has an unknown one."""
        for name in once:
            if self.fields.count(name) != 1:
                raise TextFocusError(f"the template must hold {{{name}}} exactly once. Change it.")
        if others := set(self.fields) - {*once, *optional}:
            raise TextFocusError(
                f"the template's {{{min(others)}}} has no value here. Its fields may be: "
                f"{', '.join(f'{{{name}}}' for name in (*once, *optional))}."
            )

    def fill(self, removable: dict[str, str], **held: str) -> Prompt:
        """The prompt for these values. The n-th `removable` field's tokens have the segment n."""
        values, parts = removable | held, _FIELD.split(self.text)
        pieces = tuple(values[part] if place % 2 else part for place, part in enumerate(parts))
        whole, starts = "".join(pieces), np.cumsum([0, *map(len, pieces)])
        token_ids, spans = self._encode(pieces, self._prefix, self._suffix)
        segments, offsets = np.full(len(token_ids), -1), np.zeros_like(spans)
        texts = list(removable.values())
        for segment, (name, shift) in enumerate(zip(removable, text_starts(texts), strict=True)):
            first, last = starts[2 * self.fields.index(name) + 1 :][:2]
            own = [_is_within(whole, span, first, last) for span in spans.tolist()]
            segments[own], offsets[own] = segment, spans[own].clip(first, last) - first + shift
        return Prompt.of(texts, token_ids, offsets, segments, pieces=pieces)

    def continued(self, prompt: Prompt, text: str) -> tuple[Prompt, EncodedText]:
        """The prompt's tokens and those of `text`, as they are when the model writes `text` next.

        A decoder reads both as one string, and a token that spans both, as ` oak` does after a
        prompt that ends in a space, belongs to `text`. The offsets are within `text`.
        """
        if self._generator.has_encoder:
            return prompt, self._encode(["", text])
        pieces = [*prompt.pieces[:-1], prompt.pieces[-1] + self.gap, text]
        token_ids, spans = self._encode(pieces, self._prefix)
        end = sum(map(len, prompt.pieces))
        held = len(token_ids) - int((spans[:, 1] > end).sum())
        offsets = (spans[held:] - end - len(self.gap)).clip(min=0)
        return prompt.with_tokens(token_ids[:held]), EncodedText(token_ids[held:], offsets)

    def awaiting_answer(self, prompt: Prompt) -> Prompt:
        """The tokens from which to generate. White space at the end is tokenised as it is before
        a word, since that is how the model met it in training."""
        return self.continued(prompt, "a")[0] if self.text[-1].isspace() else prompt

    def _encode(
        self, pieces: Sequence[str], prefix: Sequence[int] = (), suffix: Sequence[int] = ()
    ) -> EncodedText:
        """The pieces as one string, between these special tokens. A special token within a value,
        which is every second piece, is split in two, so that it cannot end the user's turn."""
        whole, starts = "".join(pieces), np.cumsum([0, *map(len, pieces)]).tolist()
        cuts = {
            start + match.end() - 1
            for start, value in zip(starts[1::2], pieces[1::2], strict=False)
            for token in self._tokens.structural_tokens_in(value)
            for match in re.finditer(re.escape(token), value)
        }
        token_ids, offsets = self._tokens.encode_cut(whole, cuts)
        return EncodedText(
            np.array([*prefix, *token_ids, *suffix], np.int64),
            np.pad(offsets, ((len(prefix), len(suffix)), (0, 0))),
        )

    def _past_thought(self) -> str:
        """The text with an empty thought, if the template starts a thought or the model would."""
        tokenizer, text = self._tokens.tokenizer, self.text.rstrip()
        marks = f"{tokenizer.chat_template} {' '.join(tokenizer.get_added_vocab())}"
        for thought in _THOUGHTS:
            if text.endswith(thought.start):
                return text.removesuffix(thought.start) + thought.empty
            if thought.end in marks and not text.endswith(thought.end):
                probe = self._encode([_FIELD.sub("What is 17 times 23?", self.text)], self._prefix)
                [written] = self._generator.write([probe.token_ids], _OPENING_TOKENS)
                if tokenizer.decode(written).lstrip().startswith(thought.start):
                    return self.text + thought.empty
        return self.text

    def _needs_space(self) -> bool:
        """Whether a writer would put a space between the template's last line and the next word."""
        line = self.text.rpartition("\n")[2]
        added = tuple(self._tokens.tokenizer.get_added_vocab())
        if self._generator.has_encoder or not line or line[-1].isspace() or line.endswith(added):
            return False
        # A quotation mark or Markdown's emphasis opens if it follows a space, or has no partner.
        if mark := re.search(r"""(["'`*_])\1*$""", line):
            return bool(line[: mark.start()][-1:].strip()) and line.count(mark[0]) % 2 == 0
        opens = unicodedata.category(line[-1]) in ("Ps", "Pi", "Sc")  # as do `(`, `“` and `$`
        is_wide = unicodedata.east_asian_width(line[-1]) in ("W", "F")
        return not (opens or is_wide or re.search(r"<\w+>$", line))


def has_turns(generator: Generator, text: str) -> bool:
    """Whether a chat model's template already holds the marks of that model's chat."""
    handover = _chat_turn(generator.tokenizer, "{text}").rpartition("{text}")[2].strip()
    return bool(generator.tokens.structural_tokens_in(text) or (handover and handover in text))


def stops_in_mid_line(text: str) -> bool:
    """Whether a template waits to be continued, as `Answer:` does, rather than to be replied to."""
    return not re.search(r"([.?!}。？！]\s*|\n)$", text)


def _chat_turn(tokenizer: Any, text: str) -> str:
    """The start of a chat in which the user has said `text`, and the model is to reply."""
    dated = _ASKS_DATE.sub(
        lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
    )
    return str(
        tokenizer.apply_chat_template(
            [{"role": "user", "content": text}],
            chat_template=dated,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
    )


def after_thought(text: str) -> str:
    """The part of a model's reply that follows its thought. It is empty if that never ends."""
    for thought in _THOUGHTS:
        if thought.end in text or text.lstrip().startswith(thought.start):
            return text.partition(thought.end)[2]
    return text


def shared_length(sequences: Sequence[Sequence[int] | np.ndarray]) -> int:
    """How many tokens all the sequences have in common at their start."""
    differing = (n for n, row in enumerate(zip(*sequences, strict=False)) if len(set(row)) > 1)
    return next(differing, min(map(len, sequences)))


def _is_within(prompt: str, token: Sequence[int], first: int, last: int) -> bool:
    """Whether a token belongs to the field that runs from `first` to `last`. One that also holds a
    letter of the template does not."""
    start, end = token
    if start == end:  # a space, to which some tokenizers give no width
        return first < start <= last
    return start < last and end > first and not (prompt[start:first] + prompt[last:end]).strip()
