"""A generative model whose output is the log-probability of a fixed answer to a question."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.models.base import Parse, Texts
from textfocus.models.example import Answer, Example
from textfocus.models.generative.generator import Generator
from textfocus.models.generative.prompted_model import PromptedModel, PromptSubject
from textfocus.models.generative.prompts import (
    Prompt,
    Template,
    after_thought,
    has_turns,
    stops_in_mid_line,
)
from textfocus.models.memory import padded
from textfocus.text.sentences import sentences
from textfocus.text.tree import Span

_QUESTION = "Context: {context}\n\nQuestion: {question}"
# In float32, a probability cannot come closer to 1 than this.
_CERTAIN = 1e-7


class AnsweringModel(PromptedModel):
    """A generator that is asked a question about a context.

    `prompt` fills the template, `generate` or `with_answer` adds an answer, and `asked` gives the
    model that methods explain. Its class 0 is the whole answer. An answer of several sentences
    has a class for each of them too.
    """

    task = "answering"

    def __init__(self, generator: Generator, template: str | None = None):
        is_chat_model = bool(generator.tokenizer.chat_template)
        if template is None and is_chat_model:
            super().__init__(generator, Template.in_chat(generator, _QUESTION))
        else:
            text = f"{_QUESTION}\nAnswer:" if template is None else template
            super().__init__(generator, Template(generator, text))
        self.template.require(["context"], optional=["question"])
        self.classes = ["answer"]
        # A model that only continues text does not know when its answer is over.
        text = self.template.text
        replies = is_chat_model and (has_turns(generator, text) or not stops_in_mid_line(text))
        self._ends_with_line = not (generator.has_encoder or replies)
        self._asked: Prompt | None = None

    def prompt(self, context: str, question: str) -> Prompt:
        """The prompt, in which the context's tokens have the segment 0. It may be too long for
        the model, which `tokens_left` tells."""
        prompt = self.template.fill({"context": context}, question=question.strip())
        return replace(prompt, targets=(0,))

    def tokens_left(self, example: Example) -> int:
        """How many more tokens the prompt could have. A decoder reads the answer too."""
        answer = len(example.answer.token_ids) if example.answer else 1
        answer = 0 if self.runner.has_encoder else answer
        return self.frame.max_tokens - len(example.token_ids) - answer

    def generate(self, prompts: Sequence[Prompt], most: int) -> list[Prompt]:
        """Each prompt with the model's greedy answer, of at most `most` tokens. The answer is
        None if the model writes nothing."""
        given, prompts = prompts, list(map(self.template.awaiting_answer, prompts))
        # A space at the template's end was left for the answer's first token to hold.
        space_first = self.template.text.endswith(" ") and any(
            not np.array_equal(a.token_ids, b.token_ids)
            for a, b in zip(given, prompts, strict=True)
        )
        for prompt in prompts:
            self._check_length(prompt)
        limits = [min(most, self._room_for_answer(prompt)) for prompt in prompts]
        for limit in set(limits):
            rows = [row for row, own in enumerate(limits) if own == limit]
            # One token more shows whether the model would have stopped there by itself.
            starts = [prompts[row].token_ids for row in rows]
            written = self.runner.write(starts, limit + 1, self._ends_with_line, space_first)
            for row, token_ids in zip(rows, written, strict=True):
                prompts[row] = self._with_written(prompts[row], token_ids, limit)
        return prompts

    def with_answer(self, prompt: Prompt, text: str) -> Prompt:
        """The prompt with an answer that something else wrote, less any thought before it."""
        text = after_thought(text).strip()
        prompt, (token_ids, offsets) = self.template.continued(prompt, text)
        if not text or not len(token_ids):
            raise TextFocusError("the answer is empty. Give its text, or leave it out.")
        prompt = replace(prompt, answer=_answer(text, token_ids.tolist(), offsets[:, 1]))
        self._check_length(prompt)
        if len(token_ids) > (room := self._room_for_answer(prompt)):
            raise TextFocusError(
                f"the answer has {len(token_ids):,} tokens, but the model writes at most "
                f"{room:,}. Trace a part of it at a time."
            )
        return prompt

    def asked(self, prompt: Prompt) -> Self:
        """The model of this one prompt and its answer, which `read` then gives for any text."""
        assert prompt.answer is not None
        view, count = copy(self), len(_class_spans(prompt.answer.text))
        view.classes = ["answer", *(f"sentence {number}" for number in range(1, count))]
        view._asked = prompt
        return view

    def read(self, texts: Texts, parse: Parse) -> Example:
        if self._asked is None:
            raise TextFocusError(
                f"{self.name or 'this model'} writes text. Give it a question about a context, or "
                "make it a classifier with a template and label words."
            )
        return self._asked

    def check(self, texts: Texts, example: Example) -> list[str]:
        """The notes on the context, and the same on the question and the answer."""
        assert isinstance(example, Prompt)
        assert example.answer is not None
        notes, tokens, answer = super().check(texts, example), self.tokens, example.answer
        values = dict(zip(self.template.fields, example.pieces[1::2], strict=True))
        for name, text in (("question", values.get("question", "")), ("answer", answer.text)):
            if spelt := tokens.structural_tokens_in(text):
                notes.append(f"{spelt[0]} in the {name} is read as characters, not as a token.")
            token_ids, offsets = tokens.encode([text])[0]
            # These texts are short, so a single unknown token may be the word that matters.
            if unknown := offsets[token_ids == tokens.tokenizer.unk_token_id].tolist():
                notes.append(
                    f"{text[slice(*unknown[0])]!r} in the {name} is unknown to the model (UNK), "
                    "so any other unknown text in its place gets the same values. Is it a model "
                    "for this language?"
                )
        if answer.is_cut:
            remedy = "Raise `max_answer_tokens` for all of it."
            if len(answer.token_ids) >= self._room_for_answer(example):
                remedy = "The model has no room for more."
            notes.append(f"The answer was cut at {len(answer.token_ids):,} tokens. {remedy}")
        return notes

    def bind(self, example: Example) -> "AnswerSubject":
        return AnswerSubject(self, example)

    def output_kind(self, output: Output) -> str:
        return "log-probability" if output == "logit" else output

    def _with_written(self, prompt: Prompt, token_ids: list[int], limit: int) -> Prompt:
        """The prompt with what a reader would take for the answer among the written tokens."""
        decode = self.tokenizer.decode

        def visible(token_ids: list[int]) -> str:
            text = decode(token_ids, skip_special_tokens=True).lstrip()
            return str(text.partition("\n")[0] if self._ends_with_line else text)

        ends_with_line = self._ends_with_line and visible(token_ids) == visible(token_ids[:limit])
        is_cut, token_ids = len(token_ids) > limit and not ends_with_line, token_ids[:limit]
        # A model may think even after an empty thought.
        if (reply := after_thought(whole := decode(token_ids))) != whole:
            tails = (token_ids[skipped:] for skipped in range(len(token_ids) + 1))
            token_ids = next(tail for tail in tails if len(decode(tail)) <= len(reply))
        starts = [visible(token_ids[: count + 1]) for count in range(len(token_ids))]
        if not starts or not (text := starts[-1].rstrip()):
            return prompt
        first, last = starts.count(""), [start.startswith(text) for start in starts].index(True)
        # Blank lines before the answer are held, like the prompt. The space before a word is not.
        is_gap = self.template.gap and "\n" not in decode(token_ids[:first])
        if is_gap or self.runner.has_encoder:
            first = 0
        ends = np.array([len(start) for start in starts[first : last + 1]])
        answer = _answer(text, token_ids[first : last + 1], ends)._replace(is_cut=is_cut)
        return replace(prompt.with_tokens([*prompt.token_ids, *token_ids[:first]]), answer=answer)

    def _room_for_answer(self, example: Example) -> int:
        before = self.runner.decoder_start if self.runner.has_encoder else example.token_ids
        return self.frame.max_tokens - len(before)

    def _check_length(self, example: Example) -> None:
        if (excess := -self.tokens_left(example)) > 0:
            context, limit = int(example.is_text.sum()), self.frame.max_tokens
            rest = " and question" if self.runner.has_encoder else ", question and answer"
            raise TextFocusError(
                f"the context has {context:,} tokens and the template{rest} "
                f"{limit + excess - context:,}, but the model takes {limit:,} in all. Shorten the "
                f"context by {excess:,} tokens, or use a model with a longer limit."
            )


def _answer(text: str, token_ids: list[int], token_ends: np.ndarray) -> Answer:
    """Each token belongs to the sentence in which it ends."""
    starts = [sentence.start for sentence in sentences(text)]
    parts = (np.searchsorted(starts, token_ends) - 1).clip(min=0)
    return Answer(text, tuple(token_ids), tuple(parts.tolist()))


def _class_spans(text: str) -> list[Span]:
    """The characters of each class: the whole answer, and its sentences if it has several."""
    parts = [(sentence.start, sentence.end) for sentence in sentences(text)]
    return [(0, len(text)), *(parts if parts[1:] else [])]


class AnswerSubject(PromptSubject):
    """A prompt with its answer. A class's output is the sum of its tokens' log-probabilities."""

    def __init__(self, model: PromptedModel, example: Example):
        assert example.answer is not None
        self.spans = _class_spans(example.answer.text)
        super().__init__(model, example, example.answer.token_ids, len(self.spans))
        # Tokens × classes: whether the token is part of that class.
        self._members = np.equal.outer(example.answer.parts, np.arange(-1, self.class_count - 1))
        self._members[:, 0] = True

    def outputs_from(
        self, subjects: Sequence[Self], logits: torch.Tensor, output: Output
    ) -> torch.Tensor:
        members = np.zeros(
            (*logits.shape[:2], max(one.class_count for one in subjects)), np.float32
        )
        for row, subject in zip(members, subjects, strict=True):
            row[: len(subject.answer_ids), : subject.class_count] = subject._members
        answers = padded([np.array(subject.answer_ids) for subject in subjects])
        index, weights = (torch.as_tensor(x, device=logits.device) for x in (answers, members))
        totals = (logits.log_softmax(-1).gather(2, index[..., None]) * weights).sum(1)
        return totals if output == "logit" else totals.exp()

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray:
        return ends if output == "probability" else np.exp(ends)

    def log_odds(self, outputs: np.ndarray) -> np.ndarray:
        outputs = outputs.clip(max=-_CERTAIN)
        return outputs - np.log(-np.expm1(outputs))

    def cue_tokens(self, target: int) -> np.ndarray:
        fixed = self.example.token_ids[~self.example.is_text]
        return np.concatenate([fixed, np.compress(self._members[:, target], self.answer_ids)])

    def output_tokens(self) -> np.ndarray:
        return self._members.sum(0).clip(min=1)
