"""One pass over a prompt and its answer, whose keys and values later passes read again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from textfocus.models.generative.gated_attention import KeysAndValues, UnjoinedCache, gating

if TYPE_CHECKING:
    from textfocus.models.generative.generator import Generator, TokenIds

# With these, a token's keys depend on the length of the whole sequence.
_LENGTH_DEPENDENT_POSITIONS = ("dynamic", "longrope")


class ContextPass:
    """The stock model's `logits` for an answer, and what its layers made of the prompt."""

    @torch.no_grad()
    def __init__(self, generator: "Generator", prompt: np.ndarray, answer: "TokenIds"):
        self._generator, self._prompt, self._answer = generator, prompt, list(answer)
        # Without a config, a cache keeps the tokens outside a sliding window too.
        kept = DynamicCache()
        cache = EncoderDecoderCache(DynamicCache(), kept) if generator.has_encoder else kept
        with generator.in_use(), generator.autocast():
            caching = {generator.cache_argument: cache, "use_cache": True}
            found = generator.stock_call(prompt, answer, **caching)
        self.logits = generator.answer_logits(found, len(answer))[0]
        self._encoded = found.encoder_last_hidden_state if generator.has_encoder else None
        self._layers = [(layer.keys, layer.values) for layer in kept.layers]

    def shared_with(self, prompts: Sequence[np.ndarray]) -> int:
        """How many first tokens of all these prompts need not be read again. The last token of a
        prompt always is, since it predicts the answer."""
        config = self._generator.inner.config.get_text_config()
        positions = str(getattr(config, "rope_parameters", None))
        if self._generator.has_encoder or any(k in positions for k in _LENGTH_DEPENDENT_POSITIONS):
            return 0
        length = min(map(len, [self._prompt, *prompts])) - 1
        is_same = np.all([prompt[:length] == self._prompt[:length] for prompt in prompts], axis=0)
        return int(is_same.cumprod().sum())

    def cache(self, tokens: int, rows: int) -> DynamicCache:
        """What a batch of so many rows would leave after the prompt's first `tokens`."""
        return DynamicCache(
            [[part.expand(rows, -1, -1, -1) for part in layer] for layer in self._first(tokens)]
        )

    def through_gates(self, log_gates: np.ndarray) -> tuple[Tensor, Tensor]:
        """The log-probabilities of the answer's tokens, as rows × answer, for rows × prompt of
        gates, and their slopes as rows × answer × prompt.

        The slopes take all keys and values as fixed. So they leave out what a token learns of the
        prompt through the answer's earlier tokens, and one backward pass gives those of all.
        """
        generator, answer, length = self._generator, self._answer, len(self._prompt)
        gates = torch.tensor(log_gates, dtype=torch.float32, device=generator.device)
        inputs, context = self._tail(len(gates))
        if not generator.has_encoder:  # its attention reads the answer too
            gates = torch.nn.functional.pad(gates, (0, len(answer) - 1))
        reading = len(answer) + len(generator.decoder_start[1:])
        with generator.in_use(), torch.enable_grad():
            gates = gates[:, None].expand(-1, reading, -1).requires_grad_()
            with gating(generator.inner.get_decoder(), gates, context, generator.has_encoder):
                with generator.autocast():
                    logits = generator.answer_logits(generator.model(**inputs), len(answer))
                found = logits.log_softmax(-1)[:, range(len(answer)), answer]
                [slopes] = torch.autograd.grad(found.sum(), gates)
        return found.detach(), slopes[:, -len(answer) :, :length]

    def _tail(self, rows: int) -> tuple[dict[str, Any], list[KeysAndValues]]:
        """The model's inputs for only the tokens that predict the answer, and what those read."""
        generator = self._generator
        start = generator.decoder_start or self._prompt[-1:]
        ids = torch.tensor([*start, *self._answer[:-1]], device=generator.device).expand(rows, -1)
        if self._encoded is None:
            context = self._first(len(self._prompt) - 1)
            inputs = {"input_ids": ids, generator.cache_argument: UnjoinedCache(context)}
            return inputs | {"use_cache": True}, context
        # It has a single row, which the gated attention shares among all.
        cache = DynamicCache(self._layers)
        inputs = {
            "decoder_input_ids": ids,
            "encoder_outputs": BaseModelOutput(self._encoded.expand(rows, -1, -1)),
            generator.cache_argument: EncoderDecoderCache(DynamicCache(), cache),
        }
        return inputs | {"use_cache": True}, [(layer.keys, layer.values) for layer in cache.layers]

    def _first(self, tokens: int) -> list[KeysAndValues]:
        return [(keys[:, :, :tokens], values[:, :, :tokens]) for keys, values in self._layers]
