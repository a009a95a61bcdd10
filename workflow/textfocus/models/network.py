"""Ways to run a transformers model. Each is used only if it gives the stock model's logits."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.models import packed_encoder
from textfocus.models.embedded import Line
from textfocus.models.encoders import Encoder
from textfocus.models.frozen import frozen
from textfocus.models.kinds import USE_A_FUNCTION
from textfocus.models.memory import padded
from textfocus.models.placement import TOLERANCE, inner_model, input_device, tolerance_of
from textfocus.models.tokens import Tokens

# From word embeddings, token types and, where rows are padded on the right, their lengths.
Forward = Callable[[torch.Tensor, np.ndarray | None, np.ndarray | None], torch.Tensor]

PROBE = "A short text, to check that the model answers alike on each path."


class Route(NamedTuple):
    forward: Forward
    can_pad: bool


class Network:
    """The paths through one sequence classifier.

    `model` is what runs, and `original` is the caller's own object, which may be the same.
    `plain` goes from embeddings through the model's own operations, and `fastest` may regroup
    them. Both are None if the model answers only to token ids. With `encoder`, sequences of
    different lengths can be packed into one batch. Without `takes_batches`, each must go alone.
    """

    def __init__(self, model: Any, original: Any, tokens: Tokens):
        self.model, self._original, self._tokens = model, original, tokens
        self.inner, self._device = inner_model(model), input_device(model)
        self._arguments = inspect.signature(type(self.inner).forward).parameters
        self.takes_types = tokens.has_types and "token_type_ids" in self._arguments
        self._batch_config = _with_pad_id(self.inner.config)
        self._words = tokens.encode([PROBE])[0].token_ids[: tokens.frame.max_text_tokens()]
        self.takes_batches = True
        with self.in_use(), torch.no_grad():
            self.plain, self.fastest, self.encoder = self._find_paths()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        # The original too: a copy's hooks may be closures that call the original's modules.
        with frozen(self._original), frozen(self.model):
            yield

    def embed(self, token_ids: np.ndarray) -> torch.Tensor:
        return self.inner.get_input_embeddings()(self._tensor(token_ids))

    def confirm(self, logits: np.ndarray, encoded: Mapping[str, Any]) -> None:
        """Refuses logits unless the caller's own object gives them for this one encoded input."""
        # One in half precision confirms only roughly, so its float32 copy is asked as well.
        is_rough = tolerance_of(self._original) > tolerance_of(self.model)
        for model in [self._original, *[self.model] * is_rough]:
            expected, tolerance = self._stock_logits(model, encoded).cpu(), tolerance_of(model)
            if not np.allclose(logits, expected.numpy(), tolerance, tolerance):
                raise TextFocusError(
                    f"for this input our logits differ from {type(model).__name__}'s own by "
                    f"{np.abs(logits - expected.numpy()).max():.2g}, so the values would not be "
                    f"the model's. {USE_A_FUNCTION}"
                )

    def from_ids(
        self, ids: np.ndarray, types: np.ndarray | None, lengths: np.ndarray | None = None
    ) -> torch.Tensor:
        return self._in_batch(**self._inputs(ids, types, lengths))

    @cached_property
    def embedding_block(self) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if it gives a vector a token."""
        base = self.inner.base_model
        block = getattr(base, "embeddings", None) or getattr(base, "drop", None)
        if self.plain is None or block is None or block is self.inner.get_input_embeddings():
            return None
        ids, seen = self._tokens.frame.wrap(self._words)[None], []
        with self.in_use(), block.register_forward_hook(lambda *call: seen.append(call[-1])):
            self.plain.forward(self.embed(ids), None, None)
        shapes = [getattr(result, "shape", ())[:2] for result in seen]
        return block if shapes == [ids.shape] else None

    def types_of(self, lengths: Sequence[int], types: Sequence[Any] | None) -> list[np.ndarray]:
        """Each sequence's token types: those given for a pair, and else a single text's."""
        given = [None] * len(lengths) if types is None else types
        usual = self._tokens.single_text_types if self.takes_types else partial(np.zeros, dtype=int)
        by_length = {length: usual(length) for length in set(lengths)}
        return [
            own if own is not None and self.takes_types else by_length[length]
            for length, own in zip(lengths, given, strict=True)
        ]

    @torch.no_grad()
    def _stock_logits(self, model: Any, encoded: Mapping[str, Any]) -> torch.Tensor:
        """For one input, as a user of transformers would get them."""
        inputs = {
            name: torch.as_tensor(values, device=input_device(model)).reshape(1, -1)
            for name, values in encoded.items()
            if name in self._arguments
        }
        try:
            with self.in_use():
                return model(**inputs).logits.float()
        except Exception as error:  # each architecture fails in its own way
            raise stock_failure(model, error) from error

    def _in_batch(self, **inputs: torch.Tensor) -> torch.Tensor:
        own, self.inner.config = self.inner.config, self._batch_config
        try:
            return self.model(**inputs).logits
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
        frame, (count, length) = self._tokens.frame, embeddings.shape[:2]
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
            return self.from_ids(ids, types, lengths)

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
        types = self._tokens.single_text_types(shape[1]) if types is None else types
        return {"token_type_ids": self._tensor(types).expand(*shape)}

    def _tensor(self, integers: np.ndarray) -> torch.Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self._device)

    def _find_paths(self) -> tuple[Route | None, Route | None, Encoder | None]:
        words, name = self._words, type(self.inner).__name__
        probes = [
            self._tokens.frame.wrap(ids) for ids in (words, words[::-1], words[: len(words) // 2])
        ]
        batch = np.stack(probes[:2])
        encoded = [self._inputs(ids[None]) for ids in probes]
        expected = torch.cat([self._stock_logits(self.model, one) for one in encoded])
        if expected.shape != (len(probes), self.inner.config.num_labels):
            raise TextFocusError(f"{name} gives no score for a whole text. Use a classifier.")
        if self._original is not self.model:
            self.confirm(expected[0].cpu().numpy(), encoded[0])

        def matches(compute: Callable[[], torch.Tensor]) -> bool:
            try:
                logits = compute().float()
                return torch.allclose(logits, expected[: len(logits)], TOLERANCE, TOLERANCE)
            except Exception:  # the model, or its device, does not offer this path
                return False

        def works(forward: Forward) -> bool:
            """At two lengths, since a model may pad its input to a multiple of some size."""
            batches = batch, probes[2][None]
            return matches(
                lambda: torch.cat([forward(self.embed(ids), None, None) for ids in batches])
            )

        def pads(forward: Forward) -> bool:
            return matches(lambda: self._with_padding(forward, probes))

        def route(*forwards: Forward) -> Route | None:
            """The first that works with padding, or else the first that works without."""
            working = list(filter(works, forwards))
            padding = next(filter(pads, working), None)
            return Route(padding or working[0], padding is not None) if working else None

        plain = route(self._from_embeddings, self._by_substitution)
        self.takes_batches = plain is not None or matches(lambda: self.from_ids(batch, None))
        if plain is None or (encoder := Encoder.of(self.inner)) is None:
            return plain, plain, None
        types = self.types_of(list(map(len, probes)), None)
        can_pack = matches(
            lambda: packed_encoder.packed_logits(encoder, probes, types)
        ) and matches(
            lambda: packed_encoder.packed_logits_on_lines(encoder, self._lines(probes), types[1:])
        )
        return plain, route(partial(self._pooled, encoder)) or plain, encoder if can_pack else None

    @torch.enable_grad()
    def _with_padding(self, forward: Forward, probes: Sequence[np.ndarray]) -> torch.Tensor:
        """The logits of one padded batch, or NaN if they depend on the padding at all."""
        lengths = np.array(list(map(len, probes)))
        types = padded(self.types_of(lengths.tolist(), None))
        embeddings = self.embed(padded(probes)).detach().requires_grad_()
        logits = forward(embeddings, types, lengths)
        [slopes] = torch.autograd.grad(logits[:, 0].sum(), embeddings)
        return logits.detach() * (torch.nan if slopes[-1, lengths[-1] :].any() else 1)

    def _lines(self, probes: Sequence[np.ndarray]) -> list[Line]:
        """Lines whose points are the three probes."""
        first, second, short = map(self.embed, probes)
        steps = torch.arange(2.0, device=first.device)[:, None].expand(2, len(first))
        return [Line(first, second - first, steps), Line(0 * short, short, steps[1:, : len(short)])]


def stock_failure(model: Any, error: Exception) -> TextFocusError:
    """The error for a model that fails when it is called as transformers documents."""
    cause = str(error).strip().partition("\n")[0]
    return TextFocusError(
        f"{type(model).__name__} itself fails on its tokenizer's output ({type(error).__name__}: "
        f"{cause}). Check that the two belong together. {USE_A_FUNCTION}"
    )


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
