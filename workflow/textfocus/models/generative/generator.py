"""A decoder-only or encoder-decoder model, as a function from prompts to its answers' logits."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Precision
from textfocus.models.checkpoints import choose_device, max_tokens, quiet
from textfocus.models.frozen import frozen
from textfocus.models.memory import default_budget, in_batches, padded
from textfocus.models.network import PROBE, TOLERANCE, stock_failure
from textfocus.models.recomputation import recomputing
from textfocus.models.tokens import Tokens

# The logits of this many vocabulary entries take about the memory of one token in a batch.
_LOGITS_IN_A_TOKEN = 16384
_PROBE_TOKENS = 12
# Of the logits' spread. In half precision, a batch rounds otherwise than one sequence does.
_HALF_TOLERANCE = 0.5


class Generator:
    """It takes the model over. That keeps its own precision on a GPU, and is float32 on a CPU."""

    @torch.inference_mode(False)
    def __init__(
        self, model: Any, tokenizer: Any, *, device: str = "auto", batch_tokens: int | None = None
    ):
        self.device = choose_device(device)
        dtype = torch.float32 if self.device.type == "cpu" else None
        self.model = model.to(self.device, dtype).eval().requires_grad_(False)
        self.tokenizer, self.has_encoder = tokenizer, bool(model.config.is_encoder_decoder)
        self.name: str | None = getattr(model, "name_or_path", None) or None
        self.tokens = Tokens(tokenizer, max_tokens(model, tokenizer), with_placeholders=False)
        self.tokens.substitute(["unk", "mask"], self._blank())
        self.batch_tokens = batch_tokens or default_budget(self.device)
        self.precision: Precision = "float32"  # which leaves the weights' own in force
        if model.get_output_embeddings() is None:
            raise TextFocusError(f"{type(model).__name__} has no head that writes text.")
        self._compare_with_stock()

    def with_precision(self, precision: Precision) -> "Generator":
        changed = copy(self)
        changed.precision = precision
        return changed

    def embed(self, token_ids: np.ndarray) -> Tensor:
        with frozen(self.model):
            return self.model.get_input_embeddings()(self._tensor(token_ids))

    def size_of(self, prompt_tokens: int, answer_tokens: int) -> int:
        """What a sequence counts as in a batch's budget of tokens."""
        vocabulary = self.model.get_output_embeddings().weight.shape[0]
        return prompt_tokens + answer_tokens * (1 + vocabulary // _LOGITS_IN_A_TOKEN)

    def logits(
        self,
        prompts: Tensor,
        lengths: Sequence[int],
        answers: Sequence[Sequence[int]],
    ) -> Tensor:
        """Rows × answer positions × vocabulary, teacher-forced. No other position gets logits.

        `prompts` has embeddings, padded on the right.
        """
        ends, answer_ids = np.array(lengths), padded(list(map(np.array, answers)))
        with ExitStack() as stack:
            stack.enter_context(frozen(self.model))
            if self.precision != "float32":
                stack.enter_context(
                    torch.autocast(self.device.type, getattr(torch, self.precision))
                )
            if torch.is_grad_enabled() and prompts.shape[1] > self.batch_tokens // 2:
                stack.enter_context(recomputing(self.model))
            run = self._with_encoder if self.has_encoder else self._decoder_only
            return run(prompts, ends, answer_ids).float()

    def stock_logits(self, prompt: np.ndarray, answer: Sequence[int]) -> Tensor:
        """Answer positions × vocabulary, as a user of transformers would get them."""
        with frozen(self.model), torch.no_grad():
            if self.has_encoder:
                ids, labels = self._tensor(prompt[None]), self._tensor(np.array([answer]))
                return self.model(input_ids=ids, labels=labels).logits[0].float()
            ids = self._tensor(np.array([[*prompt, *answer]]))
            found = self.model(input_ids=ids, use_cache=False, logits_to_keep=len(answer) + 1)
            return found.logits[0, -len(answer) - 1 : -1].float()

    def generate(self, prompts: Sequence[np.ndarray], most: int, one_line: bool) -> list[list[int]]:
        """Each prompt's greedy answer, of at most `most` tokens and without its end token."""
        own = self.model.generation_config
        ends = {*np.ravel(own.eos_token_id).tolist(), self.tokenizer.eos_token_id} - {None}
        filler = self.tokens.special_id("pad")
        # Spelt out, since the model's own settings would fill the gaps, and may ask for sampling.
        greedy = GenerationConfig(
            **{"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "min_length": 0},
            no_repeat_ngram_size=0,
            max_new_tokens=most,
            eos_token_id=sorted(ends) or None,
            pad_token_id=filler,
            stop_strings=["\n"] if one_line else None,
        )

        def answer(rows: np.ndarray) -> list[list[int]]:
            length = max(len(prompts[row]) for row in rows)
            ids, mask = np.full((len(rows), length), filler), np.zeros((len(rows), length), int)
            for place, row in enumerate(rows):
                size = len(prompts[row])
                own = slice(size) if self.has_encoder else slice(length - size, None)
                ids[place, own], mask[place, own] = prompts[row], 1
            written = self.model.generate(
                self._tensor(ids),
                attention_mask=self._tensor(mask),
                generation_config=greedy,
                tokenizer=self.tokenizer,
            )[:, 1 if self.has_encoder else length :].tolist()
            stops = {*ends, filler}
            return [
                row[: next((i for i, t in enumerate(row) if t in stops), most)] for row in written
            ]

        with frozen(self.model), torch.no_grad(), quiet():
            # Writing a token costs little more for several prompts than for one.
            return in_batches(answer, [-(-len(ids) // 4) for ids in prompts], self, "padded")

    @torch.no_grad()
    def _compare_with_stock(self) -> None:
        """On prompts and answers of different lengths, so that the padding is checked too."""
        words = self.tokens.encode([PROBE])[0].token_ids[:_PROBE_TOKENS]
        prompts = [self.tokens.frame.wrap(ids) for ids in (words, words[::-2])]
        answers = [words[:2].tolist(), words[-4:].tolist()]
        share = TOLERANCE if self.model.dtype == torch.float32 else _HALF_TOLERANCE
        with quiet():
            try:
                stock = list(map(self.stock_logits, prompts, answers))
            except Exception as error:  # each architecture fails in its own way
                raise stock_failure(self.model, error) from error
            with suppress(Exception):  # as one does that takes no embeddings
                ours = self.logits(self.embed(padded(prompts)), list(map(len, prompts)), answers)
                pairs = zip(ours, stock, strict=True)
                if all((a[: len(b)] - b).abs().max() <= share * b.std(-1).max() for a, b in pairs):
                    return
        raise TextFocusError(
            f"{type(self.model).__name__} does not give its own logits from embeddings or in a "
            "batch, so the values would not be the model's. To explain it, wrap it in a function "
            "from texts to scores."
        )

    def _with_encoder(self, prompts: Tensor, ends: np.ndarray, answers: np.ndarray) -> Tensor:
        start = np.full((len(answers), 1), self.model.config.decoder_start_token_id)
        return self.model(
            inputs_embeds=prompts,
            attention_mask=self._tensor(np.arange(prompts.shape[1]) < ends[:, None]),
            decoder_input_ids=self._tensor(np.hstack([start, answers[:, :-1]])),
            use_cache=False,
        ).logits

    def _decoder_only(self, prompts: Tensor, ends: np.ndarray, answers: np.ndarray) -> Tensor:
        """Each answer follows its own prompt at once. No token sees the padding that comes last."""
        joined = torch.cat([prompts, self.embed(answers[:, :-1])], 1)
        places, last = np.arange(joined.shape[1]), joined.shape[1] - 1
        places = np.where(
            places < ends[:, None], places, places + (prompts.shape[1] - ends)[:, None]
        )
        predicting = ends[:, None] - 1 + np.arange(answers.shape[1])

        def take(sequences: Tensor, positions: np.ndarray) -> Tensor:
            index = self._tensor(positions)[..., None].expand(-1, -1, sequences.shape[-1])
            return sequences.gather(1, index)

        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: take(given[0], predicting)):
            return self.model(
                inputs_embeds=take(joined, places.clip(max=last)), use_cache=False
            ).logits

    def _blank(self) -> int:
        """The baseline of the gradient methods. An end token would tell a decoder to start anew."""
        if self.has_encoder and self.tokenizer.pad_token_id is not None:
            return self.tokenizer.pad_token_id
        space = self.tokens.encode([" "])[0].token_ids
        return int(space[-1]) if len(space) else self.tokens.special_id("pad")

    def _tensor(self, integers: np.ndarray) -> Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self.device)
