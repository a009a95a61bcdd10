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
from textfocus.models.generative.prompted_model import PromptingModel, PromptSubject
from textfocus.models.generative.prompts import Template, has_chat
from textfocus.models.memory import padded
from textfocus.text.tree import Span
from textfocus.text.words import sentences

# In float32, a probability cannot come closer to 1 than this.
_CERTAIN = 1e-7


class AnsweringModel(PromptingModel):
    """Class 0 is the whole answer. An answer of several sentences has a class for each, too."""

    head = "generative"

    def __init__(self, generator: Generator, template: str | None = None):
        super().__init__(generator)
        self.classes, self.template = ["answer"], Template.for_questions(generator.tokens, template)
        # A model that only continues text does not know when its answer is over.
        self._ends_with_line = not (generator.has_encoder or has_chat(generator.tokenizer))
        self._asked: Example | None = None

    def prompt(self, context: str, question: str) -> Example:
        """The context's tokens have the segment 0. It may be too long: see `tokens_left`."""
        example = self.template.read({"context": context}, question=question.strip())
        return replace(example, targets=(0,))

    def tokens_left(self, example: Example) -> int:
        """How many more the model could read. A decoder-only model also reads its answer."""
        answer = len(example.answer.token_ids) if example.answer else 1
        answer = 0 if self.generator.has_encoder else answer
        return self.frame.max_tokens - len(example.token_ids) - answer

    def generate(self, examples: Sequence[Example], most: int) -> list[Example]:
        """Each with its greedy answer, which is None if the model writes nothing."""
        for example in examples:
            self._check_length(example)
        if not self.generator.has_encoder:
            most = min([most, *(self.tokens_left(example) + 1 for example in examples)])
        prompts = [example.token_ids for example in examples]
        written = self.generator.generate(prompts, most, self._ends_with_line)
        return [
            replace(example, answer=self._answer(ids))
            for example, ids in zip(examples, written, strict=True)
        ]

    def with_answer(self, example: Example, text: str) -> Example:
        """With an answer that something else wrote."""
        text, gap = text.strip(), self.template.gap_after(example, self.generator.has_encoder)
        [(ids, offsets)] = self.generator.tokens.encode([gap + text])
        if not text or not len(ids):
            raise TextFocusError("the answer is empty. Give its text, or leave it out.")
        ends = offsets[:, 1] - len(gap)
        example = replace(example, answer=Answer(text, tuple(ids.tolist()), _parts(text, ends)))
        self._check_length(example)
        return example

    def asked(self, example: Example) -> Self:
        """The model of one context, question and answer, which `read` then gives."""
        assert example.answer is not None
        view, count = copy(self), len(sentences(example.answer.text))
        view.classes = ["answer", *(f"sentence {n + 1}" for n in range(count) if count > 1)]
        view._asked = example
        return view

    def read(self, texts: Texts, parse: Parse) -> Example:
        if self._asked is None:
            raise TextFocusError(
                f"{self.name or 'this model'} writes text. Give it a question about a context, or "
                "make it a classifier with a template and label words."
            )
        return self._asked

    def bind(self, example: Example) -> "AnswerSubject":
        return AnswerSubject(self.generator, example)

    def output_kind(self, output: Output) -> str:
        return "log-probability" if output == "logit" else output

    def _answer(self, ids: list[int]) -> Answer | None:
        tokenizer = self.generator.tokenizer
        starts = [ids[: n + 1] for n in range(len(ids))]
        written = tokenizer.batch_decode(starts, skip_special_tokens=True) if ids else []
        if not written or not (text := written[-1].strip()):
            return None
        # White space at the end is no part of what the reader sees.
        count = 1 + next(n for n, start in enumerate(written) if start.strip() == text)
        ends = np.array([len(start.lstrip()) for start in written[:count]])
        return Answer(text, tuple(ids[:count]), _parts(text, ends))

    def _check_length(self, example: Example) -> None:
        if (excess := -self.tokens_left(example)) > 0:
            context, limit = int(example.is_text.sum()), self.frame.max_tokens
            rest = (
                "template and question"
                if self.generator.has_encoder
                else "template, question and answer"
            )
            raise TextFocusError(
                f"the context has {context:,} tokens and the {rest} {limit + excess - context:,}, "
                f"but the model takes {limit:,} in all. Shorten the context by {excess:,} tokens, "
                "or use a model with a longer limit."
            )


def _parts(text: str, token_ends: np.ndarray) -> tuple[int, ...]:
    """The sentence in which each token ends."""
    starts = [sentence.start for sentence in sentences(text)]
    return tuple((np.searchsorted(starts, token_ends) - 1).clip(min=0).tolist())


def _class_spans(text: str) -> list[Span]:
    """The characters of each class."""
    parts = [(sentence.start, sentence.end) for sentence in sentences(text)]
    return [(0, len(text)), *(parts if parts[1:] else [])]


class AnswerSubject(PromptSubject):
    def __init__(self, generator: Generator, example: Example):
        super().__init__(generator, example)
        assert example.answer is not None
        self._answer, self.spans = example.answer, _class_spans(example.answer.text)
        # Tokens × classes: whether the token is part of that class.
        self._members = np.equal.outer(self._answer.parts, np.arange(-1, len(self.spans) - 1))
        self._members[:, 0] = True

    @property
    def answer_ids(self) -> Sequence[int]:
        return self._answer.token_ids

    @property
    def class_count(self) -> int:
        return self._members.shape[1]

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
