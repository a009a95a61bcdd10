"""What both uses of a generative model share: tracing an answer, and classifying by a prompt."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.models.base import Background, Model, Removal, Texts
from textfocus.models.checkpoints import fresh_copy
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.frozen import frozen
from textfocus.models.generative.generator import Generator
from textfocus.models.memory import halve_batches, in_batches, padded


class PromptingModel(Model):
    """No such model was trained on MASK, so what would be masked is deleted. The gradient methods
    need a token in each place, and get a blank one."""

    offers = ("coalitions", "gradients")
    has_mask = False

    def __init__(self, generator: Generator):
        self.generator, self.name, self.frame = generator, generator.name, generator.tokens.frame

    @property
    def device(self) -> torch.device:
        return self.generator.device

    @abstractmethod
    def bind(self, example: Example) -> "PromptSubject": ...

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        subjects = list(map(self.bind, examples))
        whole = [np.ones((1, len(example.token_ids)), bool) for example in examples]
        found = subjects[0].evaluate_together(subjects, whole, "deleted", "logit") if whole else []
        return np.array([row[: len(self.classes)] for [row] in found])

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            raise TextFocusError("`background` texts need a Classifier. Leave them out.")
        if removal in ("deleted", "mask"):
            return "deleted"
        token = self.generator.tokenizer.decode([self.generator.tokens.special_id(removal)])
        return f"replaced by {token.strip() or 'a space'}"

    def spell(self, example: Example) -> list[str]:
        return self.generator.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def check(self, texts: Texts, example: Example) -> list[str]:
        return self.generator.tokens.notes_on(texts, example)

    def variant(self, precision: Precision, weights_seed: int | None) -> Self:
        changed, generator = copy(self), self.generator
        if weights_seed is not None:
            fresh, budget = fresh_copy(generator.model, weights_seed), generator.batch_tokens
            generator = Generator(
                fresh, generator.tokenizer, device=str(self.device), batch_tokens=budget
            )
        changed.generator = (
            generator if precision == "float32" else generator.with_precision(precision)
        )
        return changed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with frozen(self.generator.model), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self.generator, error)


class PromptSubject(EmbeddedSubject):
    """It remembers its outputs, since a method may ask for the whole context's once more."""

    owner: Generator

    def __init__(self, generator: Generator, example: Example):
        super().__init__(generator, example)
        self._known: dict[tuple[bytes, Output], np.ndarray] = {}

    @property
    @abstractmethod
    def answer_ids(self) -> Sequence[int]:
        """The tokens that the model is made to write."""

    @property
    @abstractmethod
    def class_count(self) -> int: ...

    @abstractmethod
    def outputs_from(
        self, subjects: Sequence[Self], logits: torch.Tensor, output: Output
    ) -> torch.Tensor:
        """Rows × classes, from each subject's logits at its answer's positions."""

    @property
    def can_pad(self) -> bool:
        return True

    def forward_together(
        self, subjects: Sequence[Self], embeddings: torch.Tensor, output: Output
    ) -> torch.Tensor:
        lengths = [len(subject.example.token_ids) for subject in subjects]
        logits = self.owner.logits(embeddings, lengths, [one.answer_ids for one in subjects])
        return self.outputs_from(subjects, logits, output)

    @torch.no_grad()
    def evaluate_together(
        self,
        subjects: Sequence[Self],
        present: Sequence[np.ndarray],
        removal: Removal,
        output: Output,
    ) -> list[np.ndarray]:
        asked = [
            [subject.prompt(kept, removal) for kept in own]
            for subject, own in zip(subjects, present, strict=True)
        ]
        new = {
            (id(subject), _digest(ids)): (subject, ids)
            for subject, prompts in zip(subjects, asked, strict=True)
            for ids in prompts
            if (_digest(ids), output) not in subject._known
        }
        rows = list(new.values())

        def evaluate(batch: np.ndarray) -> list[np.ndarray]:
            own, prompts = zip(*(rows[row] for row in batch), strict=True)
            embeddings, answers = self.owner.embed(padded(prompts)), [one.answer_ids for one in own]
            logits = self.owner.logits(embeddings, list(map(len, prompts)), answers)
            return list(self.outputs_from(own, logits, output).cpu().numpy().astype(float))

        sizes = [self.owner.size_of(len(ids), len(subject.answer_ids)) for subject, ids in rows]
        for (subject, ids), found in zip(
            rows, in_batches(evaluate, sizes, self.owner, "padded"), strict=True
        ):
            subject._known[_digest(ids), output] = found[: subject.class_count]
        return [
            np.array([subject._known[_digest(ids), output] for ids in prompts])
            for subject, prompts in zip(subjects, asked, strict=True)
        ]

    def prompt(self, kept: np.ndarray, removal: Removal) -> np.ndarray:
        ids, tokens = self.example.token_ids, self.owner.tokens
        if isinstance(removal, Background):
            raise TextFocusError("`background` texts need a Classifier. Leave them out.")
        if removal not in ("deleted", "mask"):
            return np.where(kept, ids, tokens.special_id(removal))
        # A template may be nothing but its field, and a model cannot read an empty prompt.
        return ids[kept] if kept.any() else np.array([tokens.special_id("unk")])


def _digest(token_ids: np.ndarray) -> bytes:
    """The variants of a long prompt would fill the memory."""
    return hashlib.blake2b(token_ids.astype(np.int64).tobytes(), digest_size=16).digest()
