"""A transformers sequence classifier, as a function from token ids or embeddings to logits."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.data.hub import locate_model
from textfocus.models import packed_encoder
from textfocus.models.checkpoints import check_parts, choose_device, load_pretrained, max_tokens
from textfocus.models.heads import head_of, link
from textfocus.models.lines import Line
from textfocus.models.memory import Sharing, default_budget, in_batches, padded
from textfocus.models.network import Network, Route
from textfocus.models.products import fast_products
from textfocus.models.tokens import Tokens


class Classifier:
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. A PAD token in a text moves no
    positions.
    """

    @torch.inference_mode(False)
    def __init__(
        self, model: Any, tokenizer: Any, *, device: str = "auto", batch_tokens: int | None = None
    ):
        check_parts(model, tokenizer)
        self.device = choose_device(device)
        self.model = model.to(self.device, torch.float32).eval().requires_grad_(False)
        self.tokenizer = tokenizer
        self.head = head_of(model.config)
        self.classes: list[str] = [
            str(model.config.id2label[index]) for index in range(model.config.num_labels)
        ]
        self.tokens = Tokens(tokenizer, max_tokens(model, tokenizer))
        self.batch_tokens = batch_tokens or default_budget(self.device)
        self._name: str | None = getattr(model, "name_or_path", None) or None
        self._network = Network(self.model, self.tokens)
        self._precision: Precision = "float32"
        self._uses_fast_paths = True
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
        """Load a classifier or a LoRA adapter from its folder, or by its id on the hub."""
        folder = locate_model(str(model), revision, trust_remote_code).folder
        parts = load_pretrained(folder, str(model), trust_remote_code)
        classifier = cls(*parts, device=device, batch_tokens=batch_tokens)
        classifier._name = str(model)
        return classifier

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if the model has one."""
        return self._network.embedding_block

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        """The word embeddings of these tokens."""
        with self._network.in_use():
            return self._network.embed(token_ids)

    def forward(
        self, embeddings: torch.Tensor, token_types: np.ndarray | None = None
    ) -> torch.Tensor:
        """Sequences × classes: the logits for a batch of word embeddings, with gradients."""
        return self._run(self._route.forward, embeddings, token_types, None)

    def batch_size(self, length: int) -> int:
        return max(1, self.batch_tokens // length)

    @torch.no_grad()
    def outputs(
        self,
        sequences: Sequence[np.ndarray],
        output: Output = "logit",
        token_types: Sequence[np.ndarray] | None = None,
    ) -> np.ndarray:
        """Sequences × classes, for token ids that include the special tokens."""

        def evaluate(batch: np.ndarray) -> Any:
            types = None if token_types is None else [token_types[index] for index in batch]
            logits = self._logits([sequences[index] for index in batch], types)
            return link(logits, self.head, output).cpu().numpy()

        sharing: Sharing = "packed" if self._packs else "padded" if self._pads else "none"
        with self._network.in_use(), fast_products():
            outputs = in_batches(evaluate, list(map(len, sequences)), self, sharing)
        return np.array(outputs, dtype=float).reshape(len(sequences), len(self.classes))

    @property
    def _route(self) -> Route:
        route = self._network.fastest if self._uses_fast_paths else self._network.plain
        if route is None:
            raise TextFocusError(
                f"{type(self.model).__name__} answers only to token ids. Use `outputs`."
            )
        return route

    @property
    def _has_own_forward(self) -> bool:
        """Whether the user has replaced `forward`, which every output must then go through."""
        return getattr(self.forward, "__func__", None) is not Classifier.forward

    @property
    def _packs(self) -> bool:
        return bool(self._network.encoder and self._uses_fast_paths and not self._has_own_forward)

    @property
    def _pads(self) -> bool:
        has_route = self._network.plain is not None and not self._has_own_forward
        return has_route and self._route.can_pad

    def _forward(
        self, embeddings: torch.Tensor, lengths: Sequence[int], types: Sequence[Any] | None
    ) -> torch.Tensor:
        """`forward` for rows that may be padded on the right. Each has its types, or None."""
        is_paired = types is not None and any(own is not None for own in types)
        if min(lengths) < embeddings.shape[1]:
            table = padded(self._types_of(lengths, types))
            return self._run(self._route.forward, embeddings, table, np.array(lengths))
        if is_paired:
            return self.forward(embeddings, padded(self._types_of(lengths, types)))
        return self.forward(embeddings)  # a user's own may take one argument

    def _packed_on_lines(self, lines: Sequence[Line], types: Sequence[Any]) -> torch.Tensor:
        """Always in float32: Integrated Gradients would take rounding for integration error."""
        assert self._network.encoder is not None
        types = self._types_of([len(line.start) for line in lines], types)
        return packed_encoder.packed_logits_on_lines(self._network.encoder, lines, types)

    def _logits(self, batch: Sequence[np.ndarray], types: Sequence[Any] | None) -> torch.Tensor:
        network, lengths = self._network, list(map(len, batch))
        if self._packs and network.encoder:
            with self._autocast():
                types = self._types_of(lengths, types)
                return packed_encoder.packed_logits(network.encoder, batch, types).float()
        if network.plain is None and not self._has_own_forward:
            table = padded(self._types_of(lengths, types))
            return self._run(network.from_ids, padded(batch), table, None)
        return self._forward(self.embed(padded(batch)), lengths, types)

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


def _check_types(types: np.ndarray | None, length: int) -> None:
    if types is not None and np.shape(types)[-1] != length:
        raise TextFocusError(
            "these sequences are not of their pair's length. Pass their `token_types` too."
        )
