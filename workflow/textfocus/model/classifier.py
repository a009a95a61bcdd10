"""A sequence classifier, as a function from word embeddings to logits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textfocus.data.hub import locate_model
from textfocus.errors import TextFocusError
from textfocus.model import distilbert
from textfocus.model.loading import choose_device, fresh_copy, load_pretrained, max_tokens
from textfocus.model.memory import halve_batches
from textfocus.model.tokens import Tokens
from textfocus.settings import Output

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16384
_PROBE = "A short text, to check that the model answers alike on each path."


class Classifier:
    """A Hugging Face sequence classifier with its tokenizer.

    It takes the model over: frozen, in float32 and on `device`. A batch holds sequences of one
    length, so nothing is padded, and all input passes as embeddings, so a PAD token in a text
    moves no positions.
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
        self._forward = self._checked_forward()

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
        return self._forward(self.model, embeddings)

    def batch_size(self, length: int) -> int:
        return max(1, self.batch_tokens // length)

    @torch.no_grad()
    def outputs(self, sequences: Sequence[np.ndarray], output: Output = "logit") -> np.ndarray:
        """Sequences × classes, for token ids that include the special tokens."""
        by_length = defaultdict(list)
        for index, sequence in enumerate(sequences):
            by_length[len(sequence)].append(index)
        outputs = np.empty((len(sequences), len(self.classes)))
        for length, indices in by_length.items():
            while indices:
                # Of even size, so that no batch is left with a few sequences.
                batches = ceil(len(indices) / self.batch_size(length))
                batch = indices[: ceil(len(indices) / batches)]
                try:
                    logits = self.forward(self.embed(np.stack([sequences[i] for i in batch])))
                except RuntimeError as error:
                    halve_batches(self, error)
                    continue
                outputs[batch] = explained_output(logits, output).cpu().numpy()
                del indices[: len(batch)]
        return outputs

    def _without_shortcuts(self) -> "Classifier":
        plain = copy(self)
        plain._forward = _stock_logits
        return plain

    def _randomised(self, seed: int) -> "Classifier":
        model, device = fresh_copy(self.model, seed), str(self.device)
        return Classifier(model, self.tokenizer, device=device, batch_tokens=self.batch_tokens)

    @torch.no_grad()
    def _checked_forward(self) -> Callable[[Any, torch.Tensor], torch.Tensor]:
        """The fastest path whose logits, for a batch of embeddings, match the stock model's."""
        frame = self.tokens.frame
        words = self.tokens.encode([_PROBE])[0].token_ids[: frame.room()]
        probes = np.stack([frame.wrap(words), frame.wrap(words[::-1])])
        alone = torch.tensor(probes, device=self.device).split(1)
        expected = torch.cat([self.model(input_ids=ids).logits for ids in alone])
        is_distilbert = type(self.model).__name__ == "DistilBertForSequenceClassification"
        for forward in ([distilbert.pooled_logits] if is_distilbert else []) + [_stock_logits]:
            if torch.allclose(forward(self.model, self.embed(probes)), expected, 1e-3, 1e-3):
                return forward
        raise TextFocusError(
            f"{type(self.model).__name__} gives other logits from embeddings than from token ids, "
            "so its attributions would be wrong. Use another architecture."
        )


def _stock_logits(model: Any, embeddings: torch.Tensor) -> torch.Tensor:
    return model(inputs_embeds=embeddings).logits


def explained_output(logits: torch.Tensor, output: Output) -> torch.Tensor:
    return logits if output == "logit" else logits.softmax(-1)
