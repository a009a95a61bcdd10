"""What every transformers model has in common, whether it classifies or writes text."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Filler, Precision
from textfocus.models.base import Model, Texts
from textfocus.models.checkpoints import choose_device, fresh_copy, max_tokens
from textfocus.models.example import Example
from textfocus.models.frozen import frozen
from textfocus.models.kinds import USE_A_FUNCTION
from textfocus.models.memory import default_budget, halve_batches
from textfocus.models.placement import inner_model, input_device, is_quantised, place, tolerance_of
from textfocus.models.tokens import Tokens

PROBE = "A short text, to check that the model answers alike on each path."
ENCODER_BASELINES: tuple[Filler, ...] = ("unk", "mask", "pad")


class Runner:
    """A transformers model and its tokenizer, placed on a device and ready to run.

    It takes the given model over, as `place` describes, or with `borrow` a copy of it. With
    `as_is`, the weights keep their precision. `model` is what runs, and `inner` is the transformers
    model within any adapter. A subclass finds out how the model can be run in `_try_out`.
    """

    with_placeholders = True  # see `Tokens`

    @torch.inference_mode(False)
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        device: str = "auto",
        batch_tokens: int | None = None,
        borrow: bool = False,
        as_is: bool = False,
    ):
        self._given, self.model = model, place(model, choose_device(device), borrow, as_is)
        self.is_as_given = as_is
        self.inner, self.device = inner_model(self.model), input_device(self.model)
        self.name: str | None = self.inner.name_or_path or None
        self.tokenizer = tokenizer
        self.tokens = Tokens(tokenizer, max_tokens(self.model, tokenizer), self.with_placeholders)
        self.batch_tokens = batch_tokens or default_budget(self.device)
        self.precision: Precision = "float32"  # a lower one is for the matrix products
        # Its kernels may lack a backward pass, and its rounding may depend on the batch.
        self.is_quantised = is_quantised(self.model)
        with self.in_use(), torch.no_grad():
            self._try_out()

    def _try_out(self) -> None:
        raise NotImplementedError

    @property
    def can_pad(self) -> bool:
        """Whether sequences of different lengths may share a batch."""
        return False

    @cached_property
    def embedding_block(self) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if the model has one."""
        return None

    @property
    def weights_kind(self) -> str:
        return "quantised" if self.is_quantised else str(self.inner.dtype).removeprefix("torch.")

    def in_precision(self, precision: Precision) -> Self:
        if precision == self.precision:
            return self
        changed = copy(self)
        changed.precision = precision
        return changed

    def randomised(self, seed: int) -> Self:
        """The same architecture with fresh random weights."""
        fresh, device = fresh_copy(self.model, seed), str(self.device)
        return type(self)(fresh, self.tokenizer, device=device, batch_tokens=self.batch_tokens)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        # The given model too: a copy's hooks may be closures that call its modules.
        with frozen(self._given), frozen(self.model):
            yield

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "float32":
            return nullcontext()
        return torch.autocast(self.device.type, getattr(torch, self.precision))

    def embed(self, token_ids: np.ndarray) -> Tensor:
        with self.in_use():
            # In training, `enable_input_require_grads` hooks the table to ask for a gradient.
            return self.inner.get_input_embeddings()(self._tensor(token_ids)).detach()

    def _probe_words(self) -> np.ndarray:
        return self.tokens.encode([PROBE])[0].token_ids[: self.tokens.frame.max_text_tokens()]

    def _padding_probes(self, words: np.ndarray) -> list[np.ndarray]:
        """Token ids for one padded batch, the longest first.

        Padding can matter at some lengths only: at short ones, or where a model pools its tokens.
        """
        return [self.tokens.frame.wrap(words[:count]) for count in (None, len(words) // 2, 3, 2)]

    def _find_embedding_block(self, run: Callable[[], Any], length: int) -> torch.nn.Module | None:
        """The module that adds positions to the word embeddings, if it gives a vector a token.

        `run` takes the embeddings of one sequence of that `length` through the model.
        """
        base = self.inner.base_model
        block = getattr(base, "embeddings", None) or getattr(base, "drop", None)
        if block is None or block is self.inner.get_input_embeddings():
            return None
        seen: list[Any] = []
        with self.in_use(), block.register_forward_hook(lambda *call: seen.append(call[-1])):
            run()
        shapes = [getattr(result, "shape", ())[:2] for result in seen]
        return block if shapes == [(1, length)] else None

    def _confirm(self, logits: Tensor, stock_logits: Callable[[Any], Tensor]) -> None:
        """Refuses our logits unless `stock_logits` gets the same from the caller's own object."""
        # One in half precision confirms only roughly, so its float32 copy is asked as well.
        is_rough = tolerance_of(self._given) > tolerance_of(self.model)
        for model in [self._given, *[self.model] * is_rough]:
            with self._calling(model):
                expected = stock_logits(model).to(logits)
            gap = (logits - expected).abs().max()
            if not gap <= tolerance_of(model) * (1 + expected.abs().max()):
                raise TextFocusError(
                    f"our logits differ from {type(model).__name__}'s own by {gap:.2g}, so the "
                    f"values would not be the model's. {USE_A_FUNCTION}"
                )

    @contextmanager
    def _calling(self, model: Any) -> Iterator[None]:
        """Words the failure of a model that is called as transformers documents."""
        try:
            with self.in_use(), torch.no_grad():
                yield
        except Exception as error:  # each architecture fails in its own way
            cause = str(error).strip().partition("\n")[0]
            raise TextFocusError(
                f"{type(model).__name__} itself fails on its tokenizer's output "
                f"({type(error).__name__}: {cause}). Check that the two belong together. "
                f"{USE_A_FUNCTION}"
            ) from error

    def _tensor(self, integers: np.ndarray) -> Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self.device)


class TransformersModel(Model):
    """A Model whose outputs come from a `Runner`."""

    def __init__(self, runner: Runner, has_gradients: bool):
        self._run_by(runner)
        self.name = runner.name
        self.offers = ["coalitions", *["gradients"] * has_gradients]

    def check(self, texts: Texts, example: Example) -> list[str]:
        notes, kind = self.tokens.notes_on(texts, example), self.runner.weights_kind
        if kind not in ("float32", "quantised", self.runner.precision):
            why = "since it is offloaded or too large for its device in float32"
            why = "its own precision" if self.runner.is_as_given else why
            notes.append(f"The model ran in {kind}, {why}. Small values may be rounding.")
        return notes

    def spell(self, example: Example) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def provenance(self) -> dict[str, str]:
        kind = self.runner.weights_kind
        return {} if kind == "float32" else {"weights": kind}

    def variant(self, precision: Precision, weights_seed: int | None) -> Self:
        runner = self.runner if weights_seed is None else self.runner.randomised(weights_seed)
        return self._with_runner(runner.in_precision(precision))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.runner.in_use(), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self.runner, error)

    def _with_runner(self, runner: Runner) -> Self:
        if runner is self.runner:
            return self
        changed = copy(self)
        changed._run_by(runner)
        return changed

    def _run_by(self, runner: Runner) -> None:
        self.runner, self.model, self.device = runner, runner.model, runner.device
        self.tokenizer, self.tokens = runner.tokenizer, runner.tokens
