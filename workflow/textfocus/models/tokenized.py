"""A `Classifier` as a model, and its subjects: sequences of tokens that have embeddings."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from typing import Any, Self, cast

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision, SpecialToken
from textfocus.models.base import Background, Model, Parse, Removal, Texts
from textfocus.models.checkpoints import fresh_copy
from textfocus.models.classifier import Classifier
from textfocus.models.embedded import EmbeddedSubject
from textfocus.models.example import Example
from textfocus.models.heads import link
from textfocus.models.lines import Line
from textfocus.models.memory import halve_batches
from textfocus.models.network import TOLERANCE, stock_failure
from textfocus.models.windows import fit_texts
from textfocus.text.tree import Span

_Sequence = tuple[np.ndarray, np.ndarray | None]  # token ids, and a pair's token types

_BASELINES: tuple[SpecialToken, ...] = ("unk", "mask", "pad")


class TokenModel(Model):
    has_logits = True

    def __init__(self, classifier: Classifier):
        self.classifier = classifier
        self.name, self.classes = classifier._name, classifier.classes
        has_gradients = classifier._network.plain is not None or classifier._has_own_forward
        self.offers = {"coalitions", "classifier", *["gradients"] * has_gradients}
        self.baselines = [t for t in _BASELINES if t in classifier.tokens.frame.special_ids]
        self.head, self.frame = classifier.head, classifier.tokens.frame
        self._compared: set[tuple[int, int]] = set()

    @property
    def device(self) -> torch.device:
        return self.classifier.device

    def read(self, texts: Texts, parse: Parse) -> Example:
        return self.classifier.tokens.read(texts, self.classifier._network.takes_types)

    def bind(self, example: Example) -> "TokenSubject":
        return TokenSubject(self.classifier, example)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        rows = [(example.token_ids, example.token_types) for example in examples]
        return _outputs(self.classifier, rows, "logit")

    def output_kind(self, output: Output) -> str:
        head = self.classifier.head
        link(torch.zeros(1), head, output)
        return "score" if head == "regression" else output

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            return "replaced by background texts' words"
        if removal == "deleted":
            return removal
        token_id = self.classifier.tokens.special_id(removal)
        return f"replaced by {self.classifier.tokenizer.convert_ids_to_tokens(token_id)}"

    def spell(self, example: Example) -> list[str]:
        return self.classifier.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        tokens = self.classifier.tokens
        return fit_texts(tokens, texts, windows, truncate, tokens.special_count(len(texts)))

    def check(self, texts: Texts, example: Example) -> list[str]:
        tokens = self.classifier.tokens
        is_stock = not (
            any(map(tokens.structural_tokens_in, texts)) or self.classifier._has_own_forward
        )
        if is_stock and self._is_unproven(texts, example):
            self._compare_with_stock(texts, example)
        return tokens.notes_on(texts, example)

    def variant(self, precision: Precision, weights_seed: int | None) -> "TokenModel":
        classifier = self.classifier
        if weights_seed is not None:
            classifier = Classifier(
                fresh_copy(classifier._network.inner, weights_seed),
                classifier.tokenizer,
                device=str(classifier.device),
                batch_tokens=classifier.batch_tokens,
            )
        if precision != "float32":
            classifier = classifier._changed(_precision=precision)
        changed = copy(self)
        changed.classifier = classifier
        return changed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.classifier._network.in_use(), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self.classifier, error)

    def _is_unproven(self, texts: Texts, example: Example) -> bool:
        """Two more passes for every input would double the cost of bulk work. An input with the
        tokenizer's own ids and types is spared them, once one of about its length has passed."""
        stock, types = self.classifier.tokenizer(*texts, verbose=False), example.token_types
        return (
            _size(texts, example) not in self._compared
            or stock["input_ids"] != example.token_ids.tolist()
            or (types is not None and stock["token_type_ids"] != types.tolist())
            or (types is None and len(texts) > 1 and "token_type_ids" in stock)
        )

    @torch.no_grad()
    def _compare_with_stock(self, texts: Texts, example: Example) -> None:
        network = self.classifier._network
        try:
            expected = network.stock_logits(texts).cpu().numpy()
        except Exception as error:  # each architecture fails in its own way
            raise stock_failure(network.inner, error) from error
        subject = TokenSubject(self.classifier._changed(_precision="float32"), example)
        found = subject.evaluate(np.ones((1, len(example.token_ids)), bool), "deleted", "logit")
        if not np.allclose(found, expected, TOLERANCE, TOLERANCE):
            raise TextFocusError(
                f"for this input our logits differ from {type(network.inner).__name__}'s own by "
                f"{np.abs(found - expected).max():.2g}, so the values would not be the model's. "
                "To explain it, wrap it in a function from texts to scores."
            )
        self._compared.add(_size(texts, example))


def _size(texts: Texts, example: Example) -> tuple[int, int]:
    return len(texts), len(example.token_ids).bit_length()


class TokenSubject(EmbeddedSubject):
    owner: Classifier

    def evaluate_together(
        self,
        subjects: Sequence[Self],
        present: Sequence[np.ndarray],
        removal: Removal,
        output: Output,
    ) -> list[np.ndarray]:
        rows = [
            row
            for subject, own in zip(subjects, present, strict=True)
            for row in subject._sequences(own, removal)
        ]
        # Texts of one length have the same baseline, and a short text's samples repeat.
        keys = [(ids.tobytes(), None if types is None else types.tobytes()) for ids, types in rows]
        distinct = dict(zip(keys, rows, strict=True))
        outputs = dict(zip(distinct, _outputs(self.owner, distinct.values(), output), strict=True))
        return np.split(
            np.array([outputs[key] for key in keys]), np.cumsum([*map(len, present)])[:-1]
        )

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        if (head := self.owner.head) == "regression":
            return None
        if output == "probability":
            return ends
        return link(torch.as_tensor(ends), head, "probability").numpy()

    def token_vectors(self) -> np.ndarray | None:
        return None if self.owner._network.plain is None else super().token_vectors()

    @property
    def classifier(self) -> Classifier:
        """For a user's own method. It applies a pair's token types without being told."""
        types = self.example.token_types
        return self.owner if types is None else self.owner._changed(_pair_types=types)

    @property
    def can_pad(self) -> bool:
        return self.owner._pads

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        return self.owner.embedding_block

    def forward_together(
        self, subjects: Sequence[Self], embeddings: torch.Tensor, output: Output
    ) -> torch.Tensor:
        lengths = [len(subject.example.token_ids) for subject in subjects]
        types = [subject.example.token_types for subject in subjects]
        return link(self.owner._forward(embeddings, lengths, types), self.owner.head, output)

    def reduced_precision(self) -> AbstractContextManager[Any]:
        return self.owner._autocast()

    def forward_on_lines(
        self, subjects: Sequence[Self], lines: Sequence[Line], output: Output
    ) -> list[torch.Tensor]:
        if not self.owner._packs:
            return super().forward_on_lines(subjects, lines, output)
        logits = self.owner._packed_on_lines(lines, [one.example.token_types for one in subjects])
        return list(
            link(logits, self.owner.head, output).split([len(line.steps) for line in lines])
        )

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

    def _replacement(self, removal: SpecialToken | Background) -> int | np.ndarray:
        """One id, or a background text's ids, padded or cut to this input's length."""
        tokens, length = self.owner.tokens, len(self.example.token_ids)
        if not isinstance(removal, Background):
            return tokens.special_id(removal)
        ids = tokens.frame.wrap(tokens.encode([removal.text])[0].token_ids)[:length]
        return np.pad(ids, (0, length - len(ids)), constant_values=tokens.special_id("pad"))


def _outputs(classifier: Classifier, rows: Collection[_Sequence], output: Output) -> np.ndarray:
    ids, types = [row[0] for row in rows], [row[1] for row in rows]
    if all(own is None for own in types):
        return classifier.outputs(ids, output)
    return classifier.outputs(ids, output, cast(list[np.ndarray], types))
