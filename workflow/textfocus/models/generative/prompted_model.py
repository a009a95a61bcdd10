"""What both uses of a generator share: tracing an answer, and classifying by a prompt."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.models.base import Background, Model, Removal, Texts, Variant
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.frozen import frozen
from textfocus.models.generative.generator import Generator
from textfocus.models.generative.prompts import Template
from textfocus.models.memory import halve_batches, in_batches

_NO_BACKGROUND = "`background` texts need a Classifier. Leave them out."


class PromptedModel(Model):
    """A generator with the template of its prompts.

    No generator was trained on MASK, so what would be masked is deleted. The gradient methods
    need a token in each place, and get a blank one.
    """

    has_mask = False

    def __init__(self, generator: Generator, template: Template):
        self.generator, self.template = generator, template
        self.name, self.frame = generator.name, generator.frame
        self.offers = ["coalitions", *(["gradients"] if generator.takes_embeddings else [])]

    @property
    def device(self) -> torch.device:
        return self.generator.device

    def provenance(self) -> dict[str, str]:
        return {"prompt": self.template.text, "weights": self.generator.weights_kind}

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        # Answers differ in their number of sentences, which are classes only of their subjects.
        subjects = list(map(self.bind, examples))
        whole = [np.ones((1, len(example.token_ids)), bool) for example in examples]
        found = subjects[0].evaluate_together(subjects, whole, "deleted", "logit") if whole else []
        return np.array([row[: len(self.classes)] for [row] in found])

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            raise TextFocusError(_NO_BACKGROUND)
        if removal in ("deleted", "mask"):
            return "deleted"
        token = self.generator.tokenizer.decode([self.generator.tokens.special_id(removal)])
        return f"replaced by {token.strip() or 'a space'}"

    def spell(self, example: Example) -> list[str]:
        return self.generator.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def check(self, texts: Texts, example: Example) -> list[str]:
        notes, kind = self.generator.tokens.notes_on(texts, example), self.generator.weights_kind
        if kind not in ("float32", "quantised", self.generator.precision):
            notes.append(
                f"The model ran in {kind}, since it is offloaded or too large for its device in "
                "float32. Small values may be rounding."
            )
        return notes

    def variant(self, precision: Precision, weights_seed: int | None) -> Self:
        changed = copy(self)
        changed.generator = self.generator.variant(precision, weights_seed)
        return changed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with frozen(self.generator.model), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self.generator, error)


class PromptSubject(EmbeddedSubject):
    """A prompt after which the generator is made to write `answer_ids`."""

    owner: Generator

    def __init__(
        self, model: PromptedModel, example: Example, answer_ids: Sequence[int], class_count: int
    ):
        super().__init__(model, example, model.generator)
        self.answer_ids, self.class_count = answer_ids, class_count
        self.known = {}  # a pass is dear, and methods ask for the whole context's more than once

    @abstractmethod
    def outputs_from(
        self, subjects: Sequence[Self], logits: torch.Tensor, output: Output
    ) -> torch.Tensor:
        """Rows × classes, from each subject's logits at the positions of its `answer_ids`."""

    @property
    def can_pad(self) -> bool:
        return True

    def forward_together(
        self, subjects: Sequence[Self], embeddings: torch.Tensor, output: Output
    ) -> torch.Tensor:
        lengths = [len(subject.example.token_ids) for subject in subjects]
        answers = [subject.answer_ids for subject in subjects]
        logits = self.owner.logits_of_embeddings(embeddings, lengths, answers)
        return self.outputs_from(subjects, logits, output)

    def variants(self, present: np.ndarray, removal: Removal, output: Output) -> Iterator[Variant]:
        if isinstance(removal, Background):
            raise TextFocusError(_NO_BACKGROUND)
        token_ids, tokens = self.example.token_ids.astype(np.int64), self.owner.tokens
        for kept in present:
            if removal not in ("deleted", "mask"):
                prompt = np.where(kept, token_ids, tokens.special_id(removal))
            elif kept.any():
                prompt = token_ids[kept]
            else:  # a template may be nothing but its field, and no model reads an empty prompt
                prompt = np.array([tokens.special_id("unk")])
            yield Variant(output.encode() + prompt.tobytes(), prompt)

    @torch.no_grad()
    def run(
        self, subjects: Sequence[Self], contents: Sequence[np.ndarray], output: Output
    ) -> Iterable[np.ndarray]:
        def outputs(rows: np.ndarray) -> list[np.ndarray]:
            own = [subjects[row] for row in rows]
            prompts, answers = [contents[row] for row in rows], [one.answer_ids for one in own]
            found = self.outputs_from(own, self.owner.logits(prompts, answers), output)
            pairs = zip(found.cpu().numpy().astype(float), own, strict=True)
            return [row[: subject.class_count] for row, subject in pairs]

        pairs = zip(subjects, contents, strict=True)
        sizes = [self.owner.size_of(len(prompt), len(one.answer_ids)) for one, prompt in pairs]
        return in_batches(outputs, sizes, self.owner, "padded")
