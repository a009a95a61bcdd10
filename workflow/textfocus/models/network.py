"""Ways to run a sequence classifier. Each is used only if it gives the stock model's logits."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy, deepcopy
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.models.encoders import Encoder
from textfocus.models.memory import Sharing, in_batches, padded
from textfocus.models.packed_encoder import packed_logits
from textfocus.models.placement import TOLERANCE, input_device
from textfocus.models.products import fast_products
from textfocus.models.runner import Runner

# From word embeddings, token types and, where rows are padded on the right, their lengths.
Forward = Callable[[torch.Tensor, np.ndarray | None, np.ndarray | None], torch.Tensor]
# Each sequence's token types if it is a pair, and otherwise None.
PairTypes = Sequence[np.ndarray | None]


class Route(NamedTuple):
    forward: Forward
    can_pad: bool


class Network(Runner):
    """The paths through one sequence classifier.

    `plain` goes from embeddings through the model's own operations, and `route`, which is the one
    in use, may regroup them. Both are None if the model answers only to token ids. With `encoder`,
    sequences of different lengths are packed into one batch.
    """

    def _try_out(self) -> None:
        self._arguments = set(inspect.signature(type(self.inner).forward).parameters)
        self.takes_types = self.tokens.has_types and "token_type_ids" in self._arguments
        self._batch_config = _with_pad_id(self.inner.config)
        self._words = self._probe_words()
        self.plain, self.route, self.encoder = self._find_paths()
        self.confirmed_sizes: set[tuple[int, int]] = set()  # see `Classifier.check`

    def without_fast_paths(self) -> Self:
        changed = copy(self)
        changed.route, changed.encoder = self.plain, None
        return changed

    def confirm(self, logits: torch.Tensor, encoded: Mapping[str, Any]) -> None:
        """Refuses logits unless the caller's own object gives them for this one encoded input."""
        self._confirm(logits, partial(self._stock_logits, encoded))

    @torch.no_grad()
    def logits(self, sequences: Sequence[np.ndarray], types: PairTypes) -> torch.Tensor:
        """Sequences × classes on the CPU, for any number of sequences of token ids."""

        def evaluate(rows: np.ndarray) -> list[np.ndarray]:
            batch, own_types = [sequences[row] for row in rows], [types[row] for row in rows]
            return list(self._batch_logits(batch, own_types).cpu().numpy())

        with self.in_use(), fast_products():
            found = in_batches(evaluate, list(map(len, sequences)), self, self._sharing)
        return torch.tensor(np.array(found)).reshape(len(sequences), self.inner.config.num_labels)

    def forward(
        self, embeddings: torch.Tensor, types: np.ndarray | None, lengths: np.ndarray | None = None
    ) -> torch.Tensor:
        """The logits by `route`, with gradients."""
        if self.route is None:
            name = type(self.model).__name__
            raise TextFocusError(f"{name} answers only to token ids. Use `outputs`.")
        with self.in_use(), self.autocast():
            return self.route.forward(embeddings, types, lengths).float()

    def forward_padded(
        self, embeddings: torch.Tensor, lengths: Sequence[int], types: PairTypes
    ) -> torch.Tensor:
        """`forward` for rows that may be padded on the right."""
        ends = np.array(lengths) if min(lengths) < embeddings.shape[1] else None
        return self.forward(embeddings, padded(self.types_of(lengths, types)), ends)

    def forward_packed(
        self, encoder: Encoder, runs: Sequence[torch.Tensor], types: Sequence[np.ndarray]
    ) -> torch.Tensor:
        """The logits for runs of embeddings, each of one length and with its own token types."""
        embedded = [
            encoder.embed(run, self._types(run.shape[:2], own).get("token_type_ids"))
            for run, own in zip(runs, types, strict=True)
        ]
        return packed_logits(encoder, embedded)

    @property
    def can_pad(self) -> bool:
        return self.route is not None and self.route.can_pad

    @cached_property
    def embedding_block(self) -> torch.nn.Module | None:
        if self.plain is None:
            return None
        ids = self.tokens.frame.wrap(self._words)
        run = partial(self.plain.forward, self.embed(ids[None]), None, None)
        return self._find_embedding_block(run, len(ids))

    def types_of(self, lengths: Sequence[int], types: PairTypes | None = None) -> list[np.ndarray]:
        """Each sequence's token types: those given for a pair, and else a single text's."""
        given = [None] * len(lengths) if types is None else types
        usual = self.tokens.single_text_types if self.takes_types else partial(np.zeros, dtype=int)
        by_length = {length: usual(length) for length in set(lengths)}
        return [
            own if own is not None and self.takes_types else by_length[length]
            for length, own in zip(lengths, given, strict=True)
        ]

    @property
    def _sharing(self) -> Sharing:
        if not self._takes_batches:
            return "alone"
        return "packed" if self.encoder else "padded" if self.can_pad else "none"

    def _batch_logits(self, batch: Sequence[np.ndarray], types: PairTypes) -> torch.Tensor:
        lengths = list(map(len, batch))
        if self.route and not self.encoder:
            return self.forward_padded(self.embed(padded(batch)), lengths, types)
        every = self.types_of(lengths, types)
        with self.autocast():
            if self.encoder:
                return self._packed_ids(self.encoder, batch, every).float()
            return self._from_ids(padded(batch), padded(every)).float()

    def _packed_ids(
        self, encoder: Encoder, batch: Sequence[np.ndarray], types: Sequence[np.ndarray]
    ) -> torch.Tensor:
        runs = [list(run) for _, run in groupby(range(len(batch)), lambda row: len(batch[row]))]
        words = self.embed(np.concatenate(batch)).split([len(r) * len(batch[r[0]]) for r in runs])
        return self.forward_packed(
            encoder,
            [own.unflatten(0, (len(run), -1)) for own, run in zip(words, runs, strict=True)],
            [np.stack([types[row] for row in run]) for run in runs],
        )

    def _stock_logits(self, encoded: Mapping[str, Any], model: Any) -> torch.Tensor:
        """For one input, as a user of transformers would get them."""
        inputs = {
            name: torch.as_tensor(values, device=input_device(model)).reshape(1, -1)
            for name, values in encoded.items()
            if name in self._arguments
        }
        return _logits_in(model(**inputs)).float()

    def _from_ids(
        self, ids: np.ndarray, types: np.ndarray | None, lengths: np.ndarray | None = None
    ) -> torch.Tensor:
        return self._in_batch(**self._inputs(ids, types, lengths))

    def _in_batch(self, **inputs: torch.Tensor) -> torch.Tensor:
        own, self.inner.config = self.inner.config, self._batch_config
        try:
            return _logits_in(self.model(**inputs))
        finally:
            self.inner.config = own

    def _inputs(
        self, ids: np.ndarray, types: np.ndarray | None = None, lengths: np.ndarray | None = None
    ) -> dict[str, torch.Tensor]:
        inputs = {"input_ids": self._tensor(ids), **self._types(ids.shape, types)}
        if "attention_mask" in self._arguments:
            ends = np.full(len(ids), ids.shape[1]) if lengths is None else lengths
            inputs["attention_mask"] = self._tensor(_is_token(ends, ids.shape[1]))
        return inputs

    def _from_embeddings(
        self, embeddings: torch.Tensor, types: np.ndarray | None, lengths: np.ndarray | None
    ) -> torch.Tensor:
        inputs = self._types(embeddings.shape[:2], types)
        if lengths is not None:
            inputs["attention_mask"] = self._tensor(_is_token(lengths, embeddings.shape[1]))
        return self._in_batch(inputs_embeds=embeddings, **inputs)

    def _by_substitution(
        self, embeddings: torch.Tensor, types: np.ndarray | None, lengths: np.ndarray | None
    ) -> torch.Tensor:
        """For a model that finds its pooled position among the ids, as BART and T5 do, and as
        decoders do in a padded batch.

        It gets the ids of some text of each length, whose embeddings are then swapped for ours.
        A decoder reads the same embeddings, one place later. Padding that the model adds stays.
        """
        frame, (count, length) = self.tokens.frame, embeddings.shape[:2]
        ids = np.full((count, length), self._batch_config.get_text_config().pad_token_id)
        for row, end in zip(ids, [length] * count if lengths is None else lengths, strict=True):
            filler = np.full(max(0, end - len(frame.prefix + frame.suffix)), self._words[0])
            row[:end] = frame.wrap(filler)[:end]
        table, calls = self.inner.get_input_embeddings().weight, []

        def substitute(module: Any, inputs: Any, own: torch.Tensor) -> torch.Tensor:
            calls.append(module)
            if calls[1:]:
                return torch.cat([own[:, :1], embeddings[:, :-1]], 1)
            return torch.cat([embeddings, own[:, length:]], 1)

        with ExitStack() as hooks:
            for part in self.inner.modules():
                if isinstance(part, torch.nn.Embedding) and part.weight is table:
                    hooks.enter_context(part.register_forward_pre_hook(_without_made_up_pad))
                    hooks.enter_context(part.register_forward_hook(substitute))
            return self._from_ids(ids, types, lengths)

    def _pooled(
        self,
        encoder: Encoder,
        embeddings: torch.Tensor,
        types: np.ndarray | None,
        lengths: np.ndarray | None,
    ) -> torch.Tensor:
        shape = embeddings.shape[:2]
        mask = None if lengths is None else self._tensor(_is_token(lengths, shape[1])).bool()
        return encoder.logits(embeddings, self._types(shape, types).get("token_type_ids"), mask)

    def _types(self, shape: Sequence[int], types: np.ndarray | None) -> dict[str, torch.Tensor]:
        if not self.takes_types:
            return {}
        types = self.tokens.single_text_types(shape[1]) if types is None else types
        return {"token_type_ids": self._tensor(types).expand(*shape)}

    def _find_paths(self) -> tuple[Route | None, Route | None, Encoder | None]:
        words, name = self._words, type(self.inner).__name__
        probes = [
            self.tokens.frame.wrap(ids) for ids in (words, words[::-1], words[: len(words) // 2])
        ]
        batch = np.stack(probes[:2])
        encoded = [self._inputs(ids[None]) for ids in probes]
        with self._calling(self.model):
            expected = torch.cat([self._stock_logits(one, self.model) for one in encoded])
        if expected.shape != (len(probes), self.inner.config.num_labels):
            raise TextFocusError(f"{name} gives no score for a whole text. Use a classifier.")
        if self._given is not self.model:
            self.confirm(expected[0], encoded[0])

        uneven = self._padding_probes(words)

        @cache
        def unpadded_logits() -> torch.Tensor:
            inputs = (self._inputs(ids[None]) for ids in uneven)
            return torch.cat([self._stock_logits(one, self.model) for one in inputs])

        def matches(
            compute: Callable[[], torch.Tensor],
            stock: Callable[[], torch.Tensor] = lambda: expected,
        ) -> bool:
            try:
                logits = compute().float()
                return torch.allclose(logits, stock()[: len(logits)], TOLERANCE, TOLERANCE)
            except Exception:  # the model, or its device, does not offer this path
                return False

        def works(forward: Forward) -> bool:
            """At two lengths, since a model may pad its input to a multiple of some size."""
            batches = batch, probes[2][None]
            return matches(
                lambda: torch.cat([forward(self.embed(ids), None, None) for ids in batches])
            )

        def pads(forward: Forward) -> bool:
            return matches(lambda: self._with_padding(forward, uneven), unpadded_logits)

        def route(*forwards: Forward) -> Route | None:
            """The first that works with padding, or else the first that works without."""
            unpadded = None
            for forward in filter(works, forwards):
                if pads(forward):
                    return Route(forward, can_pad=True)
                unpadded = unpadded or Route(forward, can_pad=False)
            return unpadded

        plain = route(self._from_embeddings, self._by_substitution)
        self._takes_batches = plain is not None or matches(lambda: self._from_ids(batch, None))
        if plain is None or (encoder := Encoder.of(self.inner)) is None:
            return plain, plain, None
        types = self.types_of(list(map(len, probes)))
        can_pack = matches(lambda: self._packed_ids(encoder, probes, types))
        return plain, route(partial(self._pooled, encoder)) or plain, encoder if can_pack else None

    @torch.enable_grad()
    def _with_padding(self, forward: Forward, probes: Sequence[np.ndarray]) -> torch.Tensor:
        """The logits of one padded batch, or NaN if they depend on the padding at all."""
        lengths = np.array(list(map(len, probes)))
        types = padded(self.types_of(lengths.tolist()))
        embeddings = self.embed(padded(probes)).detach().requires_grad_()
        logits = forward(embeddings, types, lengths)
        [slopes] = torch.autograd.grad(logits[:, 0].sum(), embeddings)
        of_padding = (row[length:].any() for row, length in zip(slopes, lengths, strict=True))
        return logits.detach() * (torch.nan if any(of_padding) else 1)


def _logits_in(result: Any) -> torch.Tensor:
    """A config with `return_dict: false`, as saved for export, makes the result a tuple."""
    return result[0] if isinstance(result, tuple) else result.logits


def _is_token(lengths: np.ndarray, padded_length: int) -> np.ndarray:
    return np.arange(padded_length) < lengths[:, None]


def _without_made_up_pad(module: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    return inputs[0].clamp_min(0)


def _with_pad_id(config: Any) -> Any:
    """Decoders refuse a batch without a PAD id, so a copy gets one that no token has."""
    if getattr(config.get_text_config(), "pad_token_id", None) is None:
        config = deepcopy(config)
        config.pad_token_id = config.get_text_config().pad_token_id = -1
    return config
