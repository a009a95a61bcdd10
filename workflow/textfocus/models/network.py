"""Ways to run a transformers model. Each is used only if it gives the stock model's logits."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from functools import cached_property
from threading import RLock
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.models import distilbert
from textfocus.models.lines import Line
from textfocus.models.tokens import Tokens

# From word embeddings and token types to logits.
Forward = Callable[[torch.Tensor, np.ndarray | None], torch.Tensor]

TOLERANCE = 1e-3  # between our logits and the stock model's, both absolute and relative

_PROBE = "A short text, to check that the model answers alike on each path."
_LOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_IN_USE: WeakSet[Any] = WeakSet()


class Network:
    """The paths through one model.

    `plain` goes from embeddings through the model's own operations, and `fastest` may regroup
    them. Both are None if the model answers only to token ids. With `can_pack`, sequences of
    different lengths share a batch.
    """

    def __init__(self, model: Any, tokens: Tokens):
        self.model, self._tokens = model, tokens
        # PEFT puts its adapters inside the model that it wraps.
        self.inner = model.get_base_model() if hasattr(model, "get_base_model") else model
        self._arguments = inspect.signature(self.inner.forward).parameters
        self.takes_types = tokens.has_types and "token_type_ids" in self._arguments
        self._batchable = _batchable(self.inner)
        self._words = tokens.encode([_PROBE])[0].token_ids[: tokens.frame.max_text_tokens()]
        with torch.no_grad():
            self.plain, self.fastest, self.can_pack = self._find_paths()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Freezes the model and stops its dropout for the while, since its owner may be training
        it. Threads take turns, since methods put hooks on its modules."""
        with _LOCKS.setdefault(self.model, RLock()):
            if self.model in _IN_USE:
                yield
                return
            training = [module for module in self.model.modules() if module.training]
            trainable = [weights for weights in self.model.parameters() if weights.requires_grad]

            def set_training(state: bool) -> None:
                for module in training:
                    module.training = state
                for weights in trainable:
                    weights.requires_grad_(state)

            set_training(False)
            _IN_USE.add(self.model)
            try:
                yield
            finally:
                _IN_USE.remove(self.model)
                set_training(True)

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        return self.inner.get_input_embeddings()(self._tensor(token_ids))

    def stock_logits(self, texts: Sequence[str]) -> torch.Tensor:
        """For one text or pair, as a user of transformers would get them."""
        encoded = self._tokens.tokenizer(*texts, return_tensors="pt", verbose=False)
        inputs = {name: x.to(self.inner.device) for name, x in encoded.items()}
        return self.model(**{n: x for n, x in inputs.items() if n in self._arguments}).logits

    def from_ids(self, ids: np.ndarray, types: np.ndarray | None, model: Any = None) -> Any:
        """The logits for a batch of sequences of one length."""
        inputs = {"input_ids": self._tensor(ids), **self._types(ids.shape, types)}
        if "attention_mask" in self._arguments:
            inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        return (model or self._batchable)(**inputs).logits

    @cached_property
    def embedding_block(self) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if it gives a vector a token."""
        base = self.inner.base_model
        block = getattr(base, "embeddings", None) or getattr(base, "drop", None)
        if self.plain is None or block is None or block is self.inner.get_input_embeddings():
            return None
        ids, seen = self._tokens.frame.wrap(self._words)[None], []
        with self.in_use(), block.register_forward_hook(lambda *call: seen.append(call[-1])):
            self.plain(self.embed(ids), None)
        shapes = [getattr(result, "shape", ())[:2] for result in seen]
        return block if shapes == [ids.shape] else None

    def _from_embeddings(self, embeddings: torch.Tensor, types: np.ndarray | None) -> torch.Tensor:
        inputs = self._types(embeddings.shape[:2], types)
        return self._batchable(inputs_embeds=embeddings, **inputs).logits

    def _by_substitution(self, embeddings: torch.Tensor, types: np.ndarray | None) -> torch.Tensor:
        """For a model that finds its pooled position among the ids, as BART and T5 do.

        It gets the ids of some text of this length, whose embeddings are then swapped for ours.
        A decoder reads the same embeddings, one place later. Padding that the model adds stays.
        """
        frame, (count, length) = self._tokens.frame, embeddings.shape[:2]
        filler = np.full(max(0, length - len(frame.prefix + frame.suffix)), self._words[0])
        table, calls = self.inner.get_input_embeddings().weight, []

        def substitute(module: Any, inputs: Any, own: torch.Tensor) -> torch.Tensor:
            calls.append(module)
            if calls[1:]:
                return torch.cat([own[:, :1], embeddings[:, :-1]], 1)
            return torch.cat([embeddings, own[:, length:]], 1)

        tied = (part for part in self.inner.modules() if isinstance(part, torch.nn.Embedding))
        hooks = [part.register_forward_hook(substitute) for part in tied if part.weight is table]
        try:
            return self.from_ids(np.tile(frame.wrap(filler), (count, 1)), types)
        finally:
            for hook in hooks:
                hook.remove()

    def _pooled(self, embeddings: torch.Tensor, types: np.ndarray | None) -> torch.Tensor:
        return distilbert.pooled_logits(self.inner, embeddings)

    def _types(self, shape: Sequence[int], types: np.ndarray | None) -> dict[str, torch.Tensor]:
        if not self.takes_types:
            return {}
        types = self._tokens.single_text_types(shape[1]) if types is None else types
        return {"token_type_ids": self._tensor(types).expand(*shape)}

    def _tensor(self, integers: np.ndarray) -> torch.Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self.inner.device)

    def _find_paths(self) -> tuple[Forward | None, Forward | None, bool]:
        words, name = self._words, type(self.inner).__name__
        probes = [self._tokens.frame.wrap(ids) for ids in (words, words[::-1], words[:-1])]
        batch = np.stack(probes[:2])
        try:
            expected = torch.cat([self.from_ids(ids[None], None, self.model) for ids in probes])
        except Exception as error:  # each architecture fails in its own way
            raise stock_failure(self.inner, error) from error
        if expected.shape != (len(probes), self.inner.config.num_labels):
            raise TextFocusError(f"{name} gives no score for a whole text. Use a classifier.")

        def matches(compute: Callable[[], torch.Tensor]) -> bool:
            try:
                logits = compute()
                return torch.allclose(logits, expected[: len(logits)], TOLERANCE, TOLERANCE)
            except Exception:  # the model, or its device, does not offer this path
                return False

        def works(forward: Forward) -> bool:
            """At two lengths, since a model may pad its input to a multiple of some size."""
            batches = batch, probes[2][None]
            return matches(lambda: torch.cat([forward(self.embed(ids), None) for ids in batches]))

        plain = next(filter(works, [self._from_embeddings, self._by_substitution]), None)
        if plain is None and not matches(lambda: self.from_ids(batch, None)):
            raise TextFocusError(
                f"{name} gives other logits in a batch than for one text. To explain it, wrap it "
                "in a function from texts to scores."
            )
        if plain is None or not distilbert.fits(self.inner):
            return plain, plain, False
        can_pack = (
            distilbert.can_pack(self.inner)
            and matches(lambda: distilbert.packed_logits(self.inner, probes))
            and matches(lambda: distilbert.packed_logits_on_lines(self.inner, self._lines(probes)))
        )
        return plain, self._pooled if works(self._pooled) else plain, can_pack

    def _lines(self, probes: Sequence[np.ndarray]) -> list[Line]:
        """Lines whose points are the three probes."""
        first, second, short = map(self.embed, probes)
        steps = torch.arange(2.0, device=first.device)[:, None].expand(2, len(first))
        return [Line(first, second - first, steps), Line(0 * short, short, steps[1:, : len(short)])]


def stock_failure(model: Any, error: Exception) -> TextFocusError:
    cause = str(error).strip().partition("\n")[0]
    return TextFocusError(
        f"{type(model).__name__} itself fails on its tokenizer's output ({type(error).__name__}: "
        f"{cause}). Check that the two belong together, or wrap them in a function from texts to "
        "scores."
    )


def _batchable(model: Any) -> Any:
    """Decoders refuse a batch without a PAD id. A shallow copy gets one that no token has."""
    if getattr(model.config.get_text_config(), "pad_token_id", None) is not None:
        return model
    twin = copy(model)
    twin.config = deepcopy(model.config)
    twin.config.pad_token_id = twin.config.get_text_config().pad_token_id = -1
    return twin
