"""A transformers sequence classifier as a model, and the subject that binds it to one input."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Filler, Output
from textfocus.models.base import Background, Parse, Removal, Texts, Variant
from textfocus.models.checkpoints import Checkpoint
from textfocus.models.embedded import EmbeddedSubject, Line
from textfocus.models.example import Example
from textfocus.models.heads import head_of, head_of_pipeline, link
from textfocus.models.kinds import kind_of_object, require_classifier
from textfocus.models.network import Network, PairTypes
from textfocus.models.runner import ENCODER_BASELINES, TransformersModel
from textfocus.models.windows import fit_texts
from textfocus.text.tree import Span

_Sequence = tuple[np.ndarray, np.ndarray | None]  # token ids, and a pair's token types


class Classifier(TransformersModel):
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. With `borrow`, it does that to a
    copy instead. With `as_is` it keeps its precision, as an offloaded or quantised model always
    does. A PAD token in a text moves no positions.
    """

    has_logits = True
    runner: Network

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        device: str = "auto",
        batch_tokens: int | None = None,
        borrow: bool = False,
        as_is: bool = False,
    ):
        require_classifier(kind_of_object(model, tokenizer), type(model).__name__)
        network = Network(
            model, tokenizer, device=device, batch_tokens=batch_tokens, borrow=borrow, as_is=as_is
        )
        super().__init__(network, network.plain is not None and not network.is_quantised)
        config = network.inner.config
        self.head, self.frame = head_of(config), self.tokens.frame
        # The numbers may start from 1, but the outputs are in their order.
        self.classes = [str(config.id2label[key]) for key in sorted(config.id2label, key=int)]
        self.baselines = [name for name in ENCODER_BASELINES if name in self.tokens.fillers]
        self._pair_types: np.ndarray | None = None

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        revision: str | None = None,
        trust_remote_code: bool = False,
        device: str = "auto",
        batch_tokens: int | None = None,
    ) -> "Classifier":
        """Load a classifier or a PEFT adapter from its folder, or by its id on the hub."""
        checkpoint = Checkpoint.find(model, revision, trust_remote_code)
        require_classifier(checkpoint.kind, repr(checkpoint.name))
        classifier = cls(*checkpoint.load(), device=device, batch_tokens=batch_tokens)
        classifier.name = str(model)
        return classifier

    def outputs(
        self,
        sequences: Sequence[np.ndarray],
        output: Output = "logit",
        token_types: PairTypes | None = None,
    ) -> np.ndarray:
        """Sequences × classes, for token ids that include the special tokens."""
        types = [self._pair_types] * len(sequences) if token_types is None else token_types
        for sequence, own in zip(sequences, types, strict=True):
            _check_types(own, len(sequence))
        return link(self.runner.logits(sequences, types), self.head, output).double().numpy()

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        """The word embeddings of these tokens."""
        return self.runner.embed(token_ids)

    def forward(
        self, embeddings: torch.Tensor, token_types: np.ndarray | None = None
    ) -> torch.Tensor:
        """Sequences × classes: the logits for a batch of word embeddings, with gradients."""
        types = self._pair_types if token_types is None else token_types
        _check_types(types, embeddings.shape[1])
        return self.runner.forward(embeddings, types)

    def without_fast_paths(self) -> Self:
        """The same model, run only through its own operations, to test the fast paths against."""
        return self._with_runner(self.runner.without_fast_paths())

    def follow_pipeline(self, pipeline: Any) -> None:
        if pipeline.task != "zero-shot-classification":  # which `as_model` builds on this model
            self.head = head_of_pipeline(pipeline)

    def bind(self, example: Example) -> "ClassifierSubject":
        return ClassifierSubject(self, example)

    def read(self, texts: Texts, parse: Parse) -> Example:
        return self.tokens.read(texts, self.runner.takes_types)

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        others = self.tokens.special_count(len(texts))
        return fit_texts(self.tokens, texts, windows, truncate, others)

    def check(self, texts: Texts, example: Example) -> list[str]:
        """Compares our logits with those of the caller's own object, and returns warnings.

        Two more passes for every input would double the cost of bulk work. An input with the
        tokenizer's own ids and types is spared them, once one of about its length has passed.
        """
        # The stock model would take a `[SEP]` within the text for a separator, and we do not.
        if not any(map(self.tokens.structural_tokens_in, texts)):
            stock = self.tokenizer(*texts, verbose=False)
            size = len(texts), len(example.token_ids).bit_length()
            network = self.runner.in_precision("float32")
            if size not in network.confirmed_sizes or not _is_read_alike(stock, example):
                network.confirm(network.logits([example.token_ids], [example.token_types]), stock)
                network.confirmed_sizes.add(size)
        return super().check(texts, example)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        types = [example.token_types for example in examples]
        return self.outputs([example.token_ids for example in examples], "logit", types)

    def output_kind(self, output: Output) -> str:
        link(torch.zeros(1), self.head, output)  # refuses the probability of a regression
        return "score" if self.head == "regression" else output

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            return "replaced by background texts' words"
        return removal if removal == "deleted" else f"replaced by {self.tokens.describe(removal)}"


class ClassifierSubject(EmbeddedSubject):
    """Its `model`, which a user's own method gets, applies a pair's token types unasked."""

    model: Classifier
    runner: Network

    def __init__(self, classifier: Classifier, example: Example):
        if example.token_types is not classifier._pair_types:
            classifier = copy(classifier)
            classifier._pair_types = example.token_types
        super().__init__(classifier, example)

    def variants(self, present: np.ndarray, removal: Removal, output: Output) -> Iterator[Variant]:
        for ids, types in self._sequences(present, removal):
            key = ids.tobytes() + (b"" if types is None else b"/" + types.tobytes())
            yield Variant(key, (ids, types))

    def run(
        self, subjects: Sequence[Self], contents: Sequence[_Sequence], output: Output
    ) -> np.ndarray:
        sequences, types = zip(*contents, strict=True)
        return self.model.outputs(sequences, output, types)

    def token_vectors(self) -> np.ndarray | None:
        return None if self.runner.plain is None else super().token_vectors()

    def forward_together(
        self, subjects: Sequence[Self], embeddings: torch.Tensor, output: Output
    ) -> torch.Tensor:
        logits = self.runner.forward_padded(embeddings, *_lengths_and_types(subjects))
        return link(logits, self.model.head, output)

    def forward_on_lines(
        self, subjects: Sequence[Self], lines: Sequence[Line], output: Output
    ) -> list[torch.Tensor]:
        if (encoder := self.runner.encoder) is None:
            return super().forward_on_lines(subjects, lines, output)
        types = self.runner.types_of(*_lengths_and_types(subjects))
        # Always in float32: Integrated Gradients would take rounding for integration error.
        with self.runner.in_use():
            logits = self.runner.forward_packed(encoder, [line.points() for line in lines], types)
        return list(link(logits, self.model.head, output).split([len(one.steps) for one in lines]))

    def _sequences(self, present: np.ndarray, removal: Removal) -> Iterator[_Sequence]:
        ids, types = self.example.token_ids.astype(np.int64), self.example.token_types
        if removal != "deleted":
            yield from ((row, types) for row in np.where(present, ids, self._replacement(removal)))
            return
        for kept in present:
            if kept.any():
                yield ids[kept], None if types is None else types[kept]
            else:  # a model with no special tokens, such as GPT-2, cannot read an empty sequence
                yield np.array([self._replacement("sep")]), None if types is None else types[:1]

    def _replacement(self, removal: Filler | Background) -> int | np.ndarray:
        """One id, or a background text's ids, padded or cut to this input's length."""
        tokens, length = self.runner.tokens, len(self.example.token_ids)
        if not isinstance(removal, Background):
            return tokens.blanks(removal, self.example)
        ids = tokens.frame.wrap(tokens.encode([removal.text])[0].token_ids)[:length]
        return np.pad(ids, (0, length - len(ids)), constant_values=tokens.special_id("pad"))


def _lengths_and_types(subjects: Sequence[ClassifierSubject]) -> tuple[list[int], PairTypes]:
    examples = [subject.example for subject in subjects]
    return [len(one.token_ids) for one in examples], [one.token_types for one in examples]


def _is_read_alike(stock: Any, example: Example) -> bool:
    """Whether the tokenizer's own encoding of the input has the example's ids and token types."""
    if stock["input_ids"] != example.token_ids.tolist():
        return False
    if example.token_types is None:
        return example.pair_start is None or "token_type_ids" not in stock
    return stock["token_type_ids"] == example.token_types.tolist()


def _check_types(types: np.ndarray | None, length: int) -> None:
    if types is not None and np.shape(types)[-1] != length:
        raise TextFocusError(
            "these sequences are not of their pair's length. Pass their `token_types` too."
        )
