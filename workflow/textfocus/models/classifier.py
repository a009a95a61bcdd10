"""A transformers sequence classifier, as a function from token ids or embeddings to logits."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.models import distilbert
from textfocus.models.heads import head_of, link
from textfocus.models.lines import Line
from textfocus.models.loading import check_parts, choose_device, load_pretrained, max_tokens
from textfocus.models.memory import first_batch, halve_batches
from textfocus.models.network import Network
from textfocus.models.tokens import Tokens

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16384


class Classifier:
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. Nothing is padded, and a PAD
    token in a text moves no positions.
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
        on_cpu = self.device.type == "cpu"
        self.batch_tokens = batch_tokens or (_CPU_BATCH_TOKENS if on_cpu else _GPU_BATCH_TOKENS)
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
        parts = load_pretrained(str(model), revision, trust_remote_code)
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
        path = self._network.fastest if self._uses_fast_paths else self._network.plain
        if path is None:
            raise TextFocusError(
                f"{type(self.model).__name__} answers only to token ids. Use `outputs`."
            )
        return self._run(path, embeddings, token_types)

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
        lengths = np.array([len(sequence) for sequence in sequences], dtype=int)
        order = np.argsort(lengths, kind="stable")
        by_length = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
        outputs = np.empty((len(sequences), len(self.classes)))
        for waiting in [order] if self._packs else by_length:
            while len(waiting):
                batch = waiting[: first_batch(lengths[waiting], self.batch_tokens)]
                types = None if token_types is None else np.stack([token_types[i] for i in batch])
                try:
                    logits = self._logits([sequences[index] for index in batch], types)
                except RuntimeError as error:
                    halve_batches(self, error)
                    continue
                outputs[batch] = link(logits, self.head, output).cpu().numpy()
                waiting = waiting[len(batch) :]
        return outputs

    @property
    def _has_own_forward(self) -> bool:
        """Whether the user has replaced `forward`, which every output must then go through."""
        return getattr(self.forward, "__func__", None) is not Classifier.forward

    @property
    def _packs(self) -> bool:
        # Packing works in place, where autocast does not reach.
        is_usual = self._precision == "float32" and not self._has_own_forward
        return self._network.can_pack and self._uses_fast_paths and is_usual

    def _forward(self, embeddings: torch.Tensor, types: np.ndarray | None) -> torch.Tensor:
        # A user's own `forward` may take one argument.
        return self.forward(embeddings) if types is None else self.forward(embeddings, types)

    def _forward_on_lines(
        self, lines: Sequence[Line], types: Sequence[np.ndarray | None]
    ) -> torch.Tensor:
        """`forward` for each point of each line. The lines may differ in their tokens' count."""
        if self._packs:
            return distilbert.packed_logits_on_lines(self._network.inner, lines)
        return torch.cat(list(map(self._forward, map(Line.points, lines), types)))

    def _logits(self, batch: Sequence[np.ndarray], types: np.ndarray | None) -> torch.Tensor:
        with self._network.in_use():
            if self._packs:
                return distilbert.packed_logits(self._network.inner, batch)
            if self._network.plain is None and not self._has_own_forward:
                return self._run(self._network.from_ids, np.stack(batch), types)
            return self._forward(self.embed(np.stack(batch)), types)

    def _run(self, path: Any, batch: Any, types: np.ndarray | None) -> torch.Tensor:
        types = self._pair_types if types is None else types
        if types is not None and types.shape[-1] != batch.shape[1]:
            raise TextFocusError(
                "these sequences are not of their pair's length. Pass their `token_types` too."
            )
        with self._network.in_use():
            if self._precision == "float32":
                return path(batch, types)
            with torch.autocast(self.device.type, getattr(torch, self._precision)):
                return path(batch, types).float()

    def _changed(self, **attributes: Any) -> "Classifier":
        """A view of the same model, with these attributes."""
        view = copy(self)
        vars(view).update(attributes)
        return view
