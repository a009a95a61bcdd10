"""What both uses of a generative model share: tracing an answer, and classifying by a prompt."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.freezing import frozen
from textfocus.models.generator import Generator
from textfocus.models.loading import fresh_copy
from textfocus.models.memory import halve_batches, in_batches, padded
from textfocus.models.model import Background, Model, Removal, Texts
from textfocus.models.network import TOLERANCE, stock_failure

# In half precision, a batch rounds otherwise than one sequence does.
_HALF_TOLERANCE = 0.1


class PromptingModel(Model):
    """No such model was trained on MASK, so what would be masked is deleted. The gradient methods
    need a token in each place, and get a blank one."""

    offers = ("coalitions", "gradients")
    has_mask = False

    def __init__(self, generator: Generator):
        self.generator, self.name, self.frame = generator, generator.name, generator.tokens.frame
        self._compared: set[int] = set()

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
        # Once for inputs of about one length, or it would double the cost of bulk work.
        if (size := len(example.token_ids).bit_length()) not in self._compared:
            self.bind(example).compare_with_stock()
            self._compared.add(size)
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
    owner: Generator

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
        rows = [
            (subject, subject.prompt(kept, removal))
            for subject, own in zip(subjects, present, strict=True)
            for kept in own
        ]

        def evaluate(batch: np.ndarray) -> list[np.ndarray]:
            own, prompts = zip(*(rows[row] for row in batch), strict=True)
            embeddings, answers = self.owner.embed(padded(prompts)), [one.answer_ids for one in own]
            logits = self.owner.logits(embeddings, list(map(len, prompts)), answers)
            return list(self.outputs_from(own, logits, output).double().cpu().numpy())

        sizes = [self.owner.size_of(len(ids), len(subject.answer_ids)) for subject, ids in rows]
        found = iter(in_batches(evaluate, sizes, self.owner, "padded"))
        return [
            np.array([next(found)[: subject.class_count] for _ in own])
            for subject, own in zip(subjects, present, strict=True)
        ]

    def prompt(self, kept: np.ndarray, removal: Removal) -> np.ndarray:
        ids, tokens = self.example.token_ids, self.owner.tokens
        if isinstance(removal, Background):
            raise TextFocusError("`background` texts need a Classifier. Leave them out.")
        if removal not in ("deleted", "mask"):
            return np.where(kept, ids, tokens.special_id(removal))
        # A template may be nothing but its field, and a model cannot read an empty prompt.
        return ids[kept] if kept.any() else np.array([tokens.special_id("unk")])

    def compare_with_stock(self) -> None:
        """Beside a shorter prompt, so that the padding is checked too."""
        ids, owner = self.example.token_ids, self.owner.with_precision("float32")
        prompts = [ids, self.prompt(~self.example.is_text, "deleted")]
        try:
            stock = torch.stack([owner.stock_logits(own, self.answer_ids) for own in prompts])
            with torch.no_grad():
                embeddings, answers = owner.embed(padded(prompts)), [self.answer_ids] * 2
                ours = owner.logits(embeddings, list(map(len, prompts)), answers)
        except Exception as error:  # each architecture fails in its own way
            raise stock_failure(owner.model, error) from error
        found, expected = (self.outputs_from([self] * 2, x, "logit") for x in (ours, stock))
        tolerance = TOLERANCE if owner.model.dtype == torch.float32 else _HALF_TOLERANCE
        if not torch.allclose(found, expected, tolerance, tolerance * len(self.answer_ids) ** 0.5):
            raise TextFocusError(
                f"for this input our outputs differ from {type(owner.model).__name__}'s own by "
                f"{(found - expected).abs().max():.2g}, so the values would not be the model's. "
                "To explain it, wrap it in a function from texts to scores."
            )
