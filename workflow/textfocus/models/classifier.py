"""A sequence classifier, as a function from word embeddings to logits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision
from textfocus.data.hub import locate_model
from textfocus.models import distilbert
from textfocus.models.lines import Line
from textfocus.models.loading import choose_device, fresh_copy, load_pretrained, max_tokens
from textfocus.models.memory import first_batch, halve_batches
from textfocus.models.tokens import Tokens

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16384
_PROBE = "A short text, to check that the model answers alike on each path."


class Classifier:
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. Nothing is padded, and a PAD
    token in a text moves no positions.
    """

    def __init__(
        self, model: Any, tokenizer: Any, *, device: str = "auto", batch_tokens: int | None = None
    ):
        self.device = choose_device(device)
        self.model = model.to(self.device, torch.float32).eval().requires_grad_(False)
        self.tokenizer = tokenizer
        self.classes: list[str] = [
            str(model.config.id2label[index]) for index in range(model.config.num_labels)
        ]
        self.tokens = Tokens(tokenizer, max_tokens(model, tokenizer))
        on_cpu = self.device.type == "cpu"
        self.batch_tokens = batch_tokens or (_CPU_BATCH_TOKENS if on_cpu else _GPU_BATCH_TOKENS)
        if model.config.pad_token_id is None:
            # Decoders refuse a batch without one, even where nothing is padded.
            model.config.pad_token_id = -1
        self._precision: Precision = "float32"
        self._forward, self._can_pack = self._checked_paths()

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
        """Load a classifier from its folder, or by its id on the Hugging Face hub."""
        folder = locate_model(str(model), revision, trust_remote_code).folder
        parts = load_pretrained(folder, str(model), trust_remote_code)
        return cls(*parts, device=device, batch_tokens=batch_tokens)

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if the model has one."""
        base = self.model.base_model
        block = getattr(base, "embeddings", None) or getattr(base, "drop", None)
        return None if block is self.model.get_input_embeddings() else block

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        return self.model.get_input_embeddings()(torch.tensor(token_ids, device=self.device))

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        if self._precision == "float32":
            return self._forward(self.model, embeddings)
        with torch.autocast(self.device.type, getattr(torch, self._precision)):
            return self._forward(self.model, embeddings).float()

    def batch_size(self, length: int) -> int:
        return max(1, self.batch_tokens // length)

    @torch.no_grad()
    def outputs(self, sequences: Sequence[np.ndarray], output: Output = "logit") -> np.ndarray:
        """Sequences × classes, for token ids that include the special tokens."""
        lengths = np.array([len(sequence) for sequence in sequences], dtype=int)
        order = np.argsort(lengths, kind="stable")
        by_length = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
        outputs = np.empty((len(sequences), len(self.classes)))
        for waiting in [order] if self._packs else by_length:
            while len(waiting):
                batch = waiting[: first_batch(lengths[waiting], self.batch_tokens)]
                try:
                    logits = self._logits([sequences[index] for index in batch])
                except RuntimeError as error:
                    halve_batches(self, error)
                    continue
                outputs[batch] = explained_output(logits, output).cpu().numpy()
                waiting = waiting[len(batch) :]
        return outputs

    @property
    def _packs(self) -> bool:
        """Packing goes around `forward`, so it gives way to one that the user has replaced."""
        return self._can_pack and getattr(self.forward, "__func__", None) is Classifier.forward

    def _forward_on_lines(self, lines: Sequence[Line]) -> torch.Tensor:
        """`forward` for each point of each line. The lines may differ in their tokens' count."""
        if self._packs:
            return distilbert.packed_logits_on_lines(self.model, lines)
        return torch.cat([self.forward(line.points()) for line in lines])

    def _logits(self, batch: Sequence[np.ndarray]) -> torch.Tensor:
        if self._packs:
            return distilbert.packed_logits(self.model, batch)
        return self.forward(self.embed(np.stack(batch)))

    def _without_shortcuts(self) -> "Classifier":
        plain = copy(self)
        plain._forward, plain._can_pack = _stock_logits, False
        return plain

    def _in_precision(self, precision: Precision) -> "Classifier":
        if precision == "float32":
            return self
        reduced = copy(self)
        # Packing works in place, where autocast does not reach.
        reduced._precision, reduced._can_pack = precision, False
        return reduced

    def _randomised(self, seed: int) -> "Classifier":
        model, device = fresh_copy(self.model, seed), str(self.device)
        return Classifier(model, self.tokenizer, device=device, batch_tokens=self.batch_tokens)

    @torch.no_grad()
    def _checked_paths(self) -> tuple[Callable[[Any, torch.Tensor], torch.Tensor], bool]:
        """The fastest path from embeddings that matches the stock model, and if packing does."""
        frame, model = self.tokens.frame, self.model
        words = self.tokens.encode([_PROBE])[0].token_ids[: frame.room()]
        probes = [frame.wrap(ids) for ids in (words, words[::-1], words[:3])]
        alone = (torch.tensor(ids, device=self.device)[None] for ids in probes)
        expected = torch.cat([model(input_ids=ids).logits for ids in alone])
        first, second, short = map(self.embed, probes)
        steps = torch.arange(2.0, device=self.device)[:, None].expand(2, len(first))
        lines = [
            Line(first, second - first, steps),
            Line(0 * short, short, steps[1:, : len(short)]),
        ]

        def matches(path: Callable[[Any, Any], torch.Tensor], inputs: Any) -> bool:
            logits = path(model, inputs)
            return torch.allclose(logits, expected[: len(logits)], 1e-3, 1e-3)

        packs = False
        with suppress(NotImplementedError):  # a device may lack an operation
            packs = (
                distilbert.can_pack(model)
                and matches(distilbert.packed_logits, probes)
                and matches(distilbert.packed_logits_on_lines, lines)
            )
        shortcuts = [distilbert.pooled_logits] if distilbert.fits(model) else []
        for forward in [*shortcuts, _stock_logits]:
            if matches(forward, torch.stack([first, second])):
                return forward, packs
        raise TextFocusError(
            f"{type(model).__name__} gives other logits from embeddings than from token ids, "
            "so its attributions would be wrong. Use another architecture."
        )


def _stock_logits(model: Any, embeddings: torch.Tensor) -> torch.Tensor:
    return model(inputs_embeds=embeddings).logits


def explained_output(logits: torch.Tensor, output: Output) -> torch.Tensor:
    return logits if output == "logit" else logits.softmax(-1)
