"""Subjects whose tokens have word embeddings, and batches of them for the gradient methods."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.core.settings import Filler, Output
from textfocus.models.base import Removal, Subject
from textfocus.models.example import Example
from textfocus.models.heads import link
from textfocus.models.memory import in_batches, padded

if TYPE_CHECKING:  # a user's function needs no transformers
    from textfocus.models.runner import TransformersModel

_TOKENS_BETWEEN_PROGRESS_LINES = 100_000
_Result = TypeVar("_Result")


class Line(NamedTuple):
    """Points on a straight line through the word embeddings, as Integrated Gradients asks for."""

    start: Tensor  # tokens × width
    direction: Tensor  # tokens × width
    steps: Tensor  # points × tokens: how far each token has gone

    def points(self) -> Tensor:
        return self.start + self.steps[..., None] * self.direction


class EmbeddedSubject(Subject):
    """Beyond coalitions, it evaluates any embeddings in place of its tokens', with gradients."""

    def __init__(self, model: "TransformersModel", example: Example):
        super().__init__(model, example)
        self.runner = model.runner

    def evaluate(
        self, present: ArrayLike, removal: Removal = "mask", output: Output = "logit"
    ) -> np.ndarray:
        """In parts, so that a long input shows its progress."""
        present = np.asarray(present, bool)
        count = -(-present.size // _TOKENS_BETWEEN_PROGRESS_LINES)
        parts = np.array_split(present, min(count, len(present)))
        outputs = (self.evaluate_together([self], [part], removal, output)[0] for part in parts)
        return np.concatenate(list(with_progress(outputs, len(parts), "batches of coalitions")))

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        if (head := self.model.head) == "regression":
            return None
        return (
            ends
            if output == "probability"
            else link(torch.tensor(ends), head, "probability").numpy()
        )

    def forward(self, embeddings: Tensor, output: Output = "logit") -> Tensor:
        """Rows × classes, for rows of embeddings in place of this input's, with gradients."""
        return self.forward_together([self] * len(embeddings), embeddings, output)

    @property
    def can_pad(self) -> bool:
        """Whether it can share a batch with subjects of other lengths."""
        return self.runner.can_pad

    @abstractmethod
    def forward_together(
        self, subjects: Sequence[Self], embeddings: Tensor, output: Output
    ) -> Tensor:
        """Rows × classes. Each row of `embeddings` is for one subject, and padded on the right."""

    @property
    def asked(self) -> Hashable:
        """What decides its outputs beside the tokens that the model reads, such as an answer."""
        return self.example.answer

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        return self.runner.embedding_block

    def block_output(self, embeddings: Tensor) -> Tensor:
        """What the embedding block makes of one row of word embeddings."""
        seen: list[Tensor] = []
        with self._block().register_forward_hook(lambda *call: seen.append(call[-1])):
            self.forward(embeddings)
        return seen[0]

    def forward_from_block(self, states: Tensor, output: Output) -> Tensor:
        """Rows × classes, with each row of `states` in place of the embedding block's output."""
        with self._block().register_forward_hook(lambda *_: states):
            return self.forward(self.embed().expand(len(states), -1, -1), output)

    def _block(self) -> torch.nn.Module:
        if self.embedding_block is None:
            raise TextFocusError("this model has no embedding block. Use the `layer` words.")
        return self.embedding_block

    def embedding_spread(self) -> float:
        """The standard deviation of the model's word embeddings."""
        table = self.runner.model.get_input_embeddings().weight
        table = self.runner.embed(np.arange(len(table))) if table.is_meta else table  # offloaded
        return table.float().std().item()

    def token_vectors(self) -> np.ndarray | None:
        return self.embed()[0].float().cpu().numpy()

    def token_ids(self, baseline: Filler | None = None) -> np.ndarray:
        """The input's token ids. With a `baseline`, that token replaces each of its text's."""
        ids = self.example.token_ids
        if baseline is None:
            return ids
        return np.where(
            self.example.is_text, self.runner.tokens.blanks(baseline, self.example), ids
        )

    def embed(self, baseline: Filler | None = None) -> Tensor:
        """The word embeddings of `token_ids(baseline)`, as 1 × tokens × dimensions."""
        return self.runner.embed(self.token_ids(baseline)[None])

    def forward_on_lines(
        self, subjects: Sequence[Self], lines: Sequence[Line], output: Output
    ) -> list[Tensor]:
        """Points × classes for each subject's line, in one batch where the model allows."""
        if not self.can_pad and len({len(line.start) for line in lines}) > 1:
            pairs = zip(subjects, lines, strict=True)
            return [self.forward_on_lines([one], [line], output)[0] for one, line in pairs]
        counts = [len(line.steps) for line in lines]
        rows = [one for one, count in zip(subjects, counts, strict=True) for _ in range(count)]
        points = pad_sequence([point for line in lines for point in line.points()], True)
        return list(self.forward_together(rows, points, output).split(counts))


class Batch(torch.nn.Module):
    """Subjects of one model side by side, as a function from their embeddings to their outputs.

    A subject may fill several rows.
    """

    def __init__(self, subjects: Sequence[EmbeddedSubject], output: Output):
        super().__init__()
        self.model = subjects[0].runner.model  # registered, so that Captum finds its modules
        self.subjects, self._output = subjects, output

    def embed(self, baseline: Filler | None = None) -> Tensor:
        """Rows × tokens × dimensions: the inputs' embeddings, or with their texts replaced."""
        ids = padded([subject.token_ids(baseline) for subject in self.subjects])
        return self.subjects[0].runner.embed(ids)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Rows × classes. `embeddings` may hold the batch several times over, as Captum's do."""
        subjects = [*self.subjects] * (len(embeddings) // len(self.subjects))
        return subjects[0].forward_together(subjects, embeddings, self._output)

    def distinct_baselines(self, baseline: Filler) -> tuple["Batch", list[int]]:
        """One row for each distinct baseline, and each of this batch's rows' place among those."""
        keys = [_identity(subject, baseline) for subject in self.subjects]
        distinct = dict(zip(keys, self.subjects, strict=True))
        places = {key: place for place, key in enumerate(distinct)}
        return Batch(list(distinct.values()), self._output), [places[key] for key in keys]

    def unpadded(self, values: Tensor) -> list[np.ndarray]:
        """Each row of `values`, whose last dimension is tokens, cut to its subject's length."""
        rows = zip(values.detach().float().cpu().numpy(), self.subjects, strict=True)
        return [row[..., : len(subject.example.token_ids)] for row, subject in rows]


def over_batches(
    work: Callable[[Batch, np.ndarray], Sequence[_Result]],
    subjects: Sequence[EmbeddedSubject],
    output: Output,
) -> list[_Result]:
    """Runs `work` on batches of subjects of like length, and returns the results in order.

    `work` gets a Batch and its subjects' indices, and returns a result for each.
    """
    return in_batches(
        lambda rows: work(Batch([subjects[row] for row in rows], output), rows),
        [len(subject.example.token_ids) for subject in subjects],
        subjects[0].runner,
        "padded" if subjects[0].can_pad else "none",
    )


def _identity(subject: EmbeddedSubject, baseline: Filler) -> Hashable:
    """All that the model reads when it gets the subject's baseline."""
    types = subject.example.token_types
    ids = subject.token_ids(baseline).astype(np.int64)
    return ids.tobytes(), None if types is None else types.tobytes(), subject.asked
