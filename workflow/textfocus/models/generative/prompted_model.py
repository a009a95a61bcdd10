"""What both uses of a generator share: tracing an answer, and classifying by a prompt."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Self, cast

import numpy as np
import torch

from textfocus.core.settings import Filler, Output
from textfocus.models.base import Background, Removal, Variant
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.generative.generator import Generator
from textfocus.models.generative.prompts import Template
from textfocus.models.memory import in_batches
from textfocus.models.runner import TransformersModel


class PromptedModel(TransformersModel):
    """A generator with the template of its prompts.

    No generator was trained on MASK, so what would be masked is deleted. The gradient methods
    need a token in each place, and get a blank one.
    """

    has_mask = False
    runner: Generator

    def __init__(self, generator: Generator, template: Template):
        super().__init__(generator, generator.takes_embeddings)
        self.template, self.frame = template, generator.frame

    def provenance(self) -> dict[str, str]:
        return {"prompt": self.template.text, "weights": self.runner.weights_kind}

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background) or removal in ("deleted", "mask"):
            return super().describe_removal(removal)
        return f"replaced by {self.tokens.describe(removal)}"


class PromptSubject(EmbeddedSubject):
    """A prompt after which the generator is made to write `answer_ids`."""

    runner: Generator

    def __init__(
        self, model: PromptedModel, example: Example, answer_ids: Sequence[int], class_count: int
    ):
        super().__init__(model, example)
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
        logits = self.runner.logits_of_embeddings(embeddings, lengths, answers)
        return self.outputs_from(subjects, logits, output)

    def variants(self, present: np.ndarray, removal: Removal, output: Output) -> Iterator[Variant]:
        token_ids, tokens = self.example.token_ids.astype(np.int64), self.runner.tokens
        deletes = self.model.describe_removal(removal) == "deleted"
        for kept in present:
            if not deletes:
                prompt = np.where(kept, token_ids, tokens.special_id(cast(Filler, removal)))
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
            found = self.outputs_from(own, self.runner.logits(prompts, answers), output)
            pairs = zip(found.cpu().numpy().astype(float), own, strict=True)
            return [row[: subject.class_count] for row, subject in pairs]

        pairs = zip(subjects, contents, strict=True)
        sizes = [self.runner.size_of(len(prompt), len(one.answer_ids)) for one, prompt in pairs]
        return in_batches(outputs, sizes, self.runner, "padded")
