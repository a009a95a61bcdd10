"""A network that gives a vector for each token, and the subject that reads outputs from those.

A tagger's vectors are its tags' logits, a reader's the logits of a span's start and end, and an
embedding model's its last hidden states.
"""

import inspect
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Filler, Output
from textfocus.models.base import Background, Removal, Variant
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.memory import Sharing, in_batches, padded
from textfocus.models.placement import input_device, tolerance_of
from textfocus.models.products import fast_products
from textfocus.models.runner import ENCODER_BASELINES, Runner, TransformersModel


class TokenSequence(NamedTuple):
    """What the network reads."""

    token_ids: np.ndarray
    token_types: np.ndarray | None = None  # of a pair, if the network takes them


class TokenNetwork(Runner):
    """A transformers encoder, with or without a head for each token.

    `takes_embeddings` says whether word embeddings give the stock model's vectors. Otherwise it
    runs on token ids, one sequence at a time, and gives no gradients. Convolutions rule out
    padding.
    """

    def _try_out(self) -> None:
        arguments = inspect.signature(type(self.inner).forward).parameters
        self.takes_types = self.tokens.has_types and "token_type_ids" in arguments
        words = self._probe_words()
        probes = [TokenSequence(self.tokens.frame.wrap(ids)) for ids in (words, words[::-2])]
        with self._calling(self.model):
            expected = self._from_ids(probes[0], self.model)
        self._confirm(expected, partial(self._from_ids, probes[0]))
        self._probe = probes[0]
        self.takes_embeddings = not self.is_quantised and all(
            self._embeddings_agree([probe]) for probe in probes
        )
        uneven = list(map(TokenSequence, self._padding_probes(words)))
        self._can_pad = self.takes_embeddings and self._embeddings_agree(uneven)

    @property
    def can_pad(self) -> bool:
        return self._can_pad

    @torch.no_grad()
    def vectors(self, sequences: Sequence[TokenSequence]) -> list[Tensor]:
        """Tokens × width for each sequence, for any number of them."""

        def evaluate(rows: np.ndarray) -> list[Tensor]:
            batch = [sequences[row] for row in rows]
            if self.takes_embeddings:
                return self._through_embeddings(batch)
            with self.autocast():
                return [self._from_ids(one, self.model) for one in batch]

        lengths = [len(one.token_ids) for one in sequences]
        sharing: Sharing = "padded" if self.can_pad else "none"
        with self.in_use(), fast_products():
            return in_batches(evaluate, lengths, self, sharing)

    def forward(self, embeddings: Tensor, sequences: Sequence[TokenSequence]) -> Tensor:
        """Rows × tokens × width, with gradients. Each row of `embeddings` stands in for the words
        of one sequence, and is padded on the right."""
        lengths = np.array([len(one.token_ids) for one in sequences])
        inputs = {"inputs_embeds": embeddings}
        if lengths.min() < embeddings.shape[1]:
            is_token = np.arange(embeddings.shape[1]) < lengths[:, None]
            inputs["attention_mask"] = self._tensor(is_token)
        if self.takes_types:
            types = padded(list(map(self._types, sequences)))
            missing = embeddings.shape[1] - types.shape[1]
            inputs["token_type_ids"] = self._tensor(np.pad(types, ((0, 0), (0, missing)), "edge"))
        with self.in_use(), self.autocast():
            return _vectors_in(self.model(**inputs, return_dict=True)).to(self.device).float()

    @cached_property
    def embedding_block(self) -> torch.nn.Module | None:
        run, length = partial(self.vectors, [self._probe]), len(self._probe.token_ids)
        return self._find_embedding_block(run, length) if self.takes_embeddings else None

    def _through_embeddings(self, sequences: Sequence[TokenSequence]) -> list[Tensor]:
        found = self.forward(self.embed(padded([one.token_ids for one in sequences])), sequences)
        return [row[: len(one.token_ids)] for row, one in zip(found, sequences, strict=True)]

    def _from_ids(self, sequence: TokenSequence, model: Any) -> Tensor:
        """For one sequence, as a user of transformers would get them."""
        rows = {"input_ids": sequence.token_ids, "attention_mask": np.ones_like(sequence.token_ids)}
        if self.takes_types:
            rows["token_type_ids"] = self._types(sequence)
        device = input_device(model)
        inputs = {name: torch.tensor(row[None], device=device).long() for name, row in rows.items()}
        return _vectors_in(model(**inputs, return_dict=True))[0].to(self.device).float()

    def _types(self, sequence: TokenSequence) -> np.ndarray:
        if sequence.token_types is None:
            return self.tokens.single_text_types(len(sequence.token_ids))
        return sequence.token_types

    def _embeddings_agree(self, probes: Sequence[TokenSequence]) -> bool:
        """Whether one batch of their embeddings gives the stock vectors of each alone."""
        tolerance = tolerance_of(self.model)
        try:
            expected = [self._from_ids(probe, self.model) for probe in probes]
            pairs = zip(self._through_embeddings(probes), expected, strict=True)
            return all(torch.allclose(ours, stock, tolerance, tolerance) for ours, stock in pairs)
        except Exception:  # a model that takes no embeddings fails in its own way
            return False


class TokenModel(TransformersModel):
    """A model whose outputs are read from a `TokenNetwork`. `placement` is that of a `Runner`."""

    runner: TokenNetwork

    def __init__(self, model: Any, tokenizer: Any, **placement: Any):
        network = TokenNetwork(model, tokenizer, **placement)
        super().__init__(network, network.takes_embeddings)
        self.frame = self.tokens.frame
        self.baselines = [name for name in ENCODER_BASELINES if name in self.tokens.fillers]

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background) or removal == "deleted":
            return super().describe_removal(removal)
        return f"replaced by {self.tokens.describe(removal)}"


class Reading(NamedTuple):
    """An input with some of its tokens replaced or deleted."""

    sequence: TokenSequence
    places: np.ndarray  # where each of the input's tokens now stands, or -1 if it is deleted


class TokenSubject(EmbeddedSubject):
    """One input of a `TokenNetwork`. A subclass says how its outputs follow from the vectors."""

    runner: TokenNetwork
    # The tokens at which the outputs are read. One of them is masked where others are deleted.
    anchors: Sequence[int] = ()

    def __init__(self, model: TransformersModel, example: Example):
        super().__init__(model, example)
        self.sequence = TokenSequence(example.token_ids.astype(np.int64), example.token_types)

    @abstractmethod
    def read_out(self, vectors: Tensor, places: np.ndarray, output: Output) -> Tensor:
        """The output for each class, from tokens × width. `places` is as in `Reading`."""

    @property
    @abstractmethod
    def asked(self) -> Hashable:
        """What `read_out` depends on, such as the positions of a span."""

    def token_vectors(self) -> np.ndarray | None:
        return super().token_vectors() if self.runner.takes_embeddings else None

    def variants(self, present: np.ndarray, removal: Removal, output: Output) -> Iterator[Variant]:
        if isinstance(removal, Background):
            raise TextFocusError("`background` texts need a Classifier. Leave them out.")
        filler: Filler = "mask" if removal == "deleted" else removal
        (ids, types), asked = self.sequence, repr((output, self.asked)).encode()
        for kept in present:
            stays = kept.copy() if removal == "deleted" else np.ones_like(kept)
            stays[list(self.anchors)] = True
            # A model with no special tokens, such as GPT-2, cannot read an empty sequence.
            stays[0] |= not stays.any()
            is_replaced, own_ids = stays & ~kept, ids.copy()
            if is_replaced.any():
                own_ids[is_replaced] = self.runner.tokens.special_id(filler)
            sequence = TokenSequence(own_ids[stays], None if types is None else types[stays])
            places = np.where(stays, stays.cumsum() - 1, -1)
            arrays = (one.tobytes() for one in (*sequence, places) if one is not None)
            yield Variant(b"/".join([asked, *arrays]), Reading(sequence, places))

    def run(
        self, subjects: Sequence[Self], contents: Sequence[Reading], output: Output
    ) -> Iterator[np.ndarray]:
        found = self.runner.vectors([reading.sequence for reading in contents])
        for subject, reading, vectors in zip(subjects, contents, found, strict=True):
            yield subject.read_out(vectors, reading.places, output).cpu().numpy()

    def forward_together(
        self, subjects: Sequence[Self], embeddings: Tensor, output: Output
    ) -> Tensor:
        found = self.runner.forward(embeddings, [subject.sequence for subject in subjects])
        rows = []
        for subject, vectors in zip(subjects, found, strict=True):
            length = len(subject.sequence.token_ids)
            rows.append(subject.read_out(vectors[:length], np.arange(length), output))
        # Inputs differ in their number of classes, as texts do in their entities.
        most = max(map(len, rows))
        return torch.stack([torch.nn.functional.pad(row, (0, most - len(row))) for row in rows])


def _vectors_in(result: Any) -> Tensor:
    if "start_logits" in result:
        return torch.stack([result.start_logits, result.end_logits], -1)
    return result.logits if "logits" in result else result.last_hidden_state
