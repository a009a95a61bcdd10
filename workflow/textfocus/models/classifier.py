"""A transformers sequence classifier as a model, and the subject that binds it to one input."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision, SpecialToken
from textfocus.models import packed_encoder
from textfocus.models.base import Background, Model, Parse, Removal, Texts, Variant
from textfocus.models.checkpoints import Checkpoint, choose_device, fresh_copy, max_tokens
from textfocus.models.embedded import EmbeddedSubject, Line
from textfocus.models.example import Example
from textfocus.models.heads import head_of, link
from textfocus.models.kinds import kind_of_object, require_classifier
from textfocus.models.memory import Sharing, default_budget, halve_batches, in_batches, padded
from textfocus.models.network import Network, Route
from textfocus.models.placement import input_device, is_quantised, take_over, working_copy
from textfocus.models.products import fast_products
from textfocus.models.tokens import Tokens
from textfocus.models.windows import fit_texts
from textfocus.text.tree import Span

_Sequence = tuple[np.ndarray, np.ndarray | None]  # token ids, and a pair's token types

_BASELINES: tuple[SpecialToken, ...] = ("unk", "mask", "pad")


class Classifier(Model):
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. With `borrow`, it does that to a
    copy instead. An offloaded or quantised model is run as it is. A PAD token in a text moves no
    positions.
    """

    has_logits = True

    @torch.inference_mode(False)
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        device: str = "auto",
        batch_tokens: int | None = None,
        borrow: bool = False,
    ):
        require_classifier(kind_of_object(model, tokenizer), type(model).__name__)
        self.model = (working_copy if borrow else take_over)(model, choose_device(device))
        self.tokenizer, self.device = tokenizer, input_device(self.model)
        self.tokens = Tokens(tokenizer, max_tokens(self.model, tokenizer))
        self.batch_tokens = batch_tokens or default_budget(self.device)
        self._network = Network(self.model, model, self.tokens)

        config = self._network.inner.config
        self.name = config.name_or_path or None
        self.head, self.frame = head_of(config), self.tokens.frame
        # The numbers may start from 1, but the outputs are in their order.
        self.classes = [str(config.id2label[key]) for key in sorted(config.id2label, key=int)]
        has_gradients = self._network.plain is not None and not is_quantised(self.model)
        self.offers = {"coalitions", *["gradients"] * has_gradients}
        self.baselines = [name for name in _BASELINES if name in self.frame.special_ids]

        self._precision: Precision = "float32"
        self._uses_fast_paths = True
        self._pair_types: np.ndarray | None = None
        self._confirmed_sizes: set[tuple[int, int]] = set()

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

    @torch.no_grad()
    def outputs(
        self,
        sequences: Sequence[np.ndarray],
        output: Output = "logit",
        token_types: Sequence[np.ndarray | None] | None = None,
    ) -> np.ndarray:
        """Sequences × classes, for token ids that include the special tokens."""

        def evaluate(batch: np.ndarray) -> Any:
            types = None if token_types is None else [token_types[index] for index in batch]
            logits = self._logits([sequences[index] for index in batch], types)
            return link(logits, self.head, output).cpu().numpy()

        with self._network.in_use(), fast_products():
            outputs = in_batches(evaluate, list(map(len, sequences)), self, self._sharing)
        return np.array(outputs, dtype=float).reshape(len(sequences), len(self.classes))

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        """The word embeddings of these tokens."""
        with self._network.in_use():
            return self._network.embed(token_ids)

    def forward(
        self, embeddings: torch.Tensor, token_types: np.ndarray | None = None
    ) -> torch.Tensor:
        """Sequences × classes: the logits for a batch of word embeddings, with gradients."""
        return self._run(self._route.forward, embeddings, token_types, None)

    def without_fast_paths(self) -> "Classifier":
        """The same model, run only through its own operations, to test the fast paths against."""
        return self._changed(_uses_fast_paths=False)

    def bind(self, example: Example) -> "ClassifierSubject":
        return ClassifierSubject(self, example)

    def read(self, texts: Texts, parse: Parse) -> Example:
        return self.tokens.read(texts, self._network.takes_types)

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
            if size not in self._confirmed_sizes or not _is_read_alike(stock, example):
                [logits] = self._changed(_precision="float32").predict([example])
                self._network.confirm(logits, stock)
                self._confirmed_sizes.add(size)
        return self.tokens.notes_on(texts, example)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        types = [example.token_types for example in examples]
        return self.outputs([example.token_ids for example in examples], "logit", types)

    def spell(self, example: Example) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def output_kind(self, output: Output) -> str:
        link(torch.zeros(1), self.head, output)  # refuses the probability of a regression
        return "score" if self.head == "regression" else output

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            return "replaced by background texts' words"
        if removal == "deleted":
            return removal
        token = self.tokenizer.convert_ids_to_tokens(self.tokens.special_id(removal))
        return f"replaced by {token}"

    def variant(self, precision: Precision, weights_seed: int | None) -> "Classifier":
        changed = self
        if weights_seed is not None:
            fresh = fresh_copy(self._network.inner, weights_seed)
            changed = Classifier(
                fresh, self.tokenizer, device=str(self.device), batch_tokens=self.batch_tokens
            )
            changed.name, changed.head, changed.classes = self.name, self.head, self.classes
            changed.classes_are_numbers = self.classes_are_numbers
        return changed if precision == "float32" else changed._changed(_precision=precision)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._network.in_use(), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self, error)

    @property
    def _route(self) -> Route:
        route = self._network.fastest if self._uses_fast_paths else self._network.plain
        if route is None:
            raise TextFocusError(
                f"{type(self.model).__name__} answers only to token ids. Use `outputs`."
            )
        return route

    @property
    def _packs(self) -> bool:
        return self._network.encoder is not None and self._uses_fast_paths

    @property
    def _pads(self) -> bool:
        return self._network.plain is not None and self._route.can_pad

    @property
    def _sharing(self) -> Sharing:
        if not self._network.takes_batches:
            return "alone"
        return "packed" if self._packs else "padded" if self._pads else "none"

    def _logits(self, batch: Sequence[np.ndarray], types: Sequence[Any] | None) -> torch.Tensor:
        network, lengths = self._network, list(map(len, batch))
        if self._packs and network.encoder:
            with self._autocast():
                types = self._types_of(lengths, types)
                return packed_encoder.packed_logits(network.encoder, batch, types).float()
        if network.plain is None:
            table = padded(self._types_of(lengths, types))
            return self._run(network.from_ids, padded(batch), table, None)
        return self._forward_padded(self.embed(padded(batch)), lengths, types)

    def _forward_padded(
        self, embeddings: torch.Tensor, lengths: Sequence[int], types: Sequence[Any] | None
    ) -> torch.Tensor:
        """`forward` for rows that may be padded on the right. Each has its types, or None."""
        ends = np.array(lengths) if min(lengths) < embeddings.shape[1] else None
        table = padded(self._types_of(lengths, types))
        return self._run(self._route.forward, embeddings, table, ends)

    def _packed_on_lines(self, lines: Sequence[Line], types: Sequence[Any]) -> torch.Tensor:
        """Always in float32: Integrated Gradients would take rounding for integration error."""
        assert self._network.encoder is not None
        types = self._types_of([len(line.start) for line in lines], types)
        return packed_encoder.packed_logits_on_lines(self._network.encoder, lines, types)

    def _types_of(self, lengths: Sequence[int], types: Sequence[Any] | None) -> list[np.ndarray]:
        types = [self._pair_types] * len(lengths) if types is None else types
        for length, own in zip(lengths, types, strict=True):
            _check_types(own, length)
        return self._network.types_of(lengths, types)

    def _run(
        self, path: Any, batch: Any, types: np.ndarray | None, lengths: np.ndarray | None
    ) -> torch.Tensor:
        types = self._pair_types if types is None else types
        _check_types(types, batch.shape[1])
        with self._network.in_use(), self._autocast():
            return path(batch, types, lengths).float()

    def _autocast(self) -> AbstractContextManager[Any]:
        if self._precision == "float32":
            return nullcontext()
        return torch.autocast(self.device.type, getattr(torch, self._precision))

    def _changed(self, **attributes: Any) -> "Classifier":
        """A view of the same model, with these attributes."""
        view = copy(self)
        vars(view).update(attributes)
        return view


class ClassifierSubject(EmbeddedSubject):
    """Its `model`, which a user's own method gets, applies a pair's token types unasked."""

    owner: Classifier

    def __init__(self, classifier: Classifier, example: Example):
        types = example.token_types
        model = classifier if types is None else classifier._changed(_pair_types=types)
        super().__init__(model, example, classifier)

    def variants(self, present: np.ndarray, removal: Removal, output: Output) -> Iterator[Variant]:
        for ids, types in self._sequences(present, removal):
            key = ids.tobytes() + (b"" if types is None else b"/" + types.tobytes())
            yield Variant(key, (ids, types))

    def run(
        self, subjects: Sequence[Self], contents: Sequence[_Sequence], output: Output
    ) -> np.ndarray:
        sequences, types = zip(*contents, strict=True)
        return self.owner.outputs(sequences, output, types)

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        if (head := self.owner.head) == "regression":
            return None
        if output == "probability":
            return ends
        return link(torch.as_tensor(ends), head, "probability").numpy()

    def token_vectors(self) -> np.ndarray | None:
        return None if self.owner._network.plain is None else super().token_vectors()

    @property
    def can_pad(self) -> bool:
        return self.owner._pads

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        return self.owner._network.embedding_block

    def forward_together(
        self, subjects: Sequence[Self], embeddings: torch.Tensor, output: Output
    ) -> torch.Tensor:
        lengths = [len(subject.example.token_ids) for subject in subjects]
        types = [subject.example.token_types for subject in subjects]
        return link(self.owner._forward_padded(embeddings, lengths, types), self.owner.head, output)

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
