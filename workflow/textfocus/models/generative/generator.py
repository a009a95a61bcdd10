"""A decoder-only or encoder-decoder model, which writes answers and gives their logits."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from inspect import signature
from itertools import takewhile
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, GenerationConfig, StoppingCriteriaList

from textfocus.core.errors import TextFocusError
from textfocus.models.checkpoints import quiet
from textfocus.models.generative.context_pass import ContextPass
from textfocus.models.memory import in_batches, padded
from textfocus.models.placement import input_device, tolerance_of
from textfocus.models.recomputation import recomputing
from textfocus.models.runner import Runner

# The logits of this many vocabulary entries take about the memory of one token in a batch.
_LOGITS_IN_A_TOKEN = 16384
_PROBE_TOKENS = 12
# Of a prompt. After a cache, attention needs a mask, which costs more than a shorter start saves.
_LEAST_SHARED = 0.1

TokenIds = Sequence[int] | np.ndarray


class Generator(Runner):
    """A transformers model that writes text, with its tokenizer."""

    with_placeholders = False

    @quiet()
    def _try_out(self) -> None:
        if self.inner.get_output_embeddings() is None:
            raise TextFocusError(f"{type(self.inner).__name__} has no head that writes text.")
        tokenizer, self.has_encoder = self.tokenizer, self.inner.config.is_encoder_decoder
        # PEFT's prompt and prefix tuning put learnt tokens before every prompt.
        adapter = getattr(self.model, "active_peft_config", None)
        self._has_learnt_prompt = getattr(adapter, "is_prompt_learning", False)

        # transformers is renaming this argument, one family after another.
        arguments = signature(self.inner.forward).parameters
        self.cache_argument = "cache" if "cache" in arguments else "past_key_values"

        # A mosaic's separator must be the tokenizer's own UNK, and not the blank below.
        frame = self.tokens.frame
        ids = {name: one for name, one in frame.special_ids.items() if name != "unk"}
        ids |= {} if tokenizer.unk_token_id is None else {"unk": tokenizer.unk_token_id}
        self.frame = frame.model_copy(update={"special_ids": ids, "substitutes": {}})
        self.tokens.fillers |= dict.fromkeys(["unk", "mask"], self._blank())

        ends = np.ravel(self.model.generation_config.eos_token_id).tolist()
        self._ends: set[int] = {*ends, tokenizer.eos_token_id} - {None}
        self.decoder_start: list[int] = []  # what an encoder's decoder reads before the answer
        words = self._probe_words()[:_PROBE_TOKENS]
        prompts, answers = self._padding_probes(words), [words[:2], words[-4:]] * 2
        self._check_logits(prompts[0], answers[0])
        # Otherwise it runs on token ids, one prompt at a time, and gives no gradients.
        self.takes_embeddings = not self.is_quantised and self._embeddings_agree(prompts, answers)
        can_have_gates = self.takes_embeddings and not self._has_learnt_prompt
        self.has_gates = can_have_gates and self._gates_agree(prompts[0], answers[1])

    def randomised(self, seed: int) -> Self:
        fresh = super().randomised(seed)
        fresh.decoder_start = self.decoder_start  # which random weights would not tell
        return fresh

    def size_of(self, prompt_tokens: int, answer_tokens: int) -> int:
        """How many tokens of a batch's budget a prompt and its answer take."""
        return prompt_tokens + answer_tokens * (1 + len(self.tokenizer) // _LOGITS_IN_A_TOKEN)

    def logits(
        self,
        prompts: Sequence[np.ndarray],
        answers: Sequence[TokenIds],
        context: ContextPass | None = None,
    ) -> Tensor:
        """Rows × answer positions × vocabulary: the logits for each token of an answer, given its
        prompt and the answer's earlier tokens. A start that all prompts share with `context` is
        not read again."""
        if not self.takes_embeddings:
            return pad_sequence(list(map(self.plain_logits, prompts, answers)), batch_first=True)
        cache, shared = None, context.shared_with(prompts) if context else 0
        if context and shared >= _LEAST_SHARED * max(map(len, prompts)):
            cache, prompts = context.cache(shared, len(prompts)), [ids[shared:] for ids in prompts]
        lengths = list(map(len, prompts))
        return self.logits_of_embeddings(self.embed(padded(prompts)), lengths, answers, cache)

    def logits_of_embeddings(
        self,
        prompts: Tensor,
        lengths: Sequence[int],
        answers: Sequence[TokenIds],
        cache: Cache | None = None,
    ) -> Tensor:
        """The same with gradients, for the prompts' embeddings, which are padded on the right.
        A decoder may have a `cache` of what comes before them."""
        is_long = torch.is_grad_enabled() and prompts.shape[1] > self.batch_tokens // 2
        with self.in_use(), self.autocast(), ExitStack() as stack:
            # A layer that ran twice would add to a learnt prefix's cache twice.
            if is_long and not self._has_learnt_prompt:
                stack.enter_context(recomputing(self.model))
            run = self._with_encoder if self.has_encoder else partial(self._decoder_only, cache)
            found = run(prompts, np.array(lengths), padded(list(map(np.array, answers))))
        return found.to(self.device, torch.float32)

    @torch.no_grad()
    def plain_logits(self, prompt: np.ndarray, answer: TokenIds) -> Tensor:
        """Answer positions × vocabulary for one prompt, as a user of transformers gets them."""
        with self.in_use(), self.autocast():
            return self._stock_logits(prompt, answer, self.model)

    def stock_call(
        self, prompt: np.ndarray, answer: TokenIds, model: Any = None, **options: Any
    ) -> Any:
        """What transformers returns for a prompt and its answer. `options` go to the model."""
        model = self.model if model is None else model
        inputs = {"input_ids": [*prompt, *answer[:-1]]}
        if self.has_encoder:
            written = [*self.decoder_start, *answer[:-1]]
            inputs = {"input_ids": [*prompt], "decoder_input_ids": written}
        device = input_device(model)
        rows = {name: torch.tensor([ids], device=device) for name, ids in inputs.items()}
        takes_count = "logits_to_keep" in signature(self.inner.forward).parameters
        kept = {"logits_to_keep": len(answer)} if takes_count else {}
        return model(**rows, **kept, **options)

    def answer_logits(self, returned: Any, answer_tokens: int) -> Tensor:
        """Rows × answer positions × vocabulary, from what the model returned."""
        return returned.logits[:, -answer_tokens:].to(self.device, torch.float32)

    @torch.no_grad()
    def write(
        self,
        prompts: Sequence[np.ndarray],
        most: int,
        one_line: bool = False,
        space_first: bool = False,
    ) -> list[list[int]]:
        """Each prompt's greedy continuation, of at most `most` tokens and without its end token.

        With `one_line`, it stops at the first line break after some text. With `space_first`, its
        first token starts with a space.
        """
        filler, forced = self.tokens.special_id("pad"), self.decoder_start[1:]
        greedy = GenerationConfig(
            max_new_tokens=most + len(forced),
            eos_token_id=sorted(self._ends) or None,
            pad_token_id=filler,
            decoder_start_token_id=self.decoder_start[0] if self.has_encoder else None,
            forced_bos_token_id=forced[0] if forced else None,
            begin_suppress_tokens=self._tokens_without_space() if space_first else None,
        )

        def write_batch(rows: np.ndarray) -> list[list[int]]:
            own = [self._tensor(prompts[row]) for row in rows]
            side = "right" if self.has_encoder else "left"
            ids = pad_sequence(own, True, filler, side)
            mask = pad_sequence(list(map(torch.ones_like, own)), True, 0, side)
            start = len(self.decoder_start) or ids.shape[1]

            def has_ended_line(written: Tensor, *_: Any, **__: Any) -> Tensor:
                texts = self.tokenizer.batch_decode(written[:, start:], skip_special_tokens=True)
                return written.new_tensor(["\n" in text.lstrip() for text in texts]).bool()

            stopping = StoppingCriteriaList([has_ended_line] if one_line else [])
            found = self.model.generate(
                input_ids=ids, attention_mask=mask, stopping_criteria=stopping
            )
            stops = {*self._ends, filler}
            return [list(takewhile(lambda t: t not in stops, r)) for r in found[:, start:].tolist()]

        with self.in_use(), self.autocast(), quiet(), _generating_with(self.model, greedy):
            if self._has_learnt_prompt or not self.takes_embeddings:  # padding would move tokens
                return in_batches(write_batch, list(map(len, prompts)), self, "alone")
            # Writing a token costs little more for several prompts than for one.
            return in_batches(write_batch, [-(-len(ids) // 4) for ids in prompts], self, "padded")

    def _check_logits(self, prompt: np.ndarray, answer: TokenIds) -> None:
        """Refuses a model that does not give the logits of the caller's own object, or that could
        not write an answer of two tokens one token at a time."""
        with self._calling(self.model):
            if self.has_encoder:
                self._find_decoder_start(prompt)
            ours = self.plain_logits(prompt, answer)
        self._confirm(ours, partial(self._stock_logits, prompt, answer))
        first = self.plain_logits(prompt, answer[:1])
        if (first - ours[:1]).abs().max() > tolerance_of(self.model) * first.abs().max():
            raise TextFocusError(
                f"{type(self.inner).__name__} reads in both directions, so it would see the answer "
                "that it is to predict. Use a model that was trained as a decoder."
            )

    def _embeddings_agree(self, prompts: Sequence[np.ndarray], answers: Sequence[TokenIds]) -> bool:
        """Whether a padded batch of embeddings gives each prompt's own logits."""
        try:
            embeddings = self.embed(padded(prompts))
            found = self.logits_of_embeddings(embeddings, list(map(len, prompts)), answers)
            return all(
                (row[: len(own)] - own).abs().max() <= tolerance_of(self.model) * own.std(-1).max()
                for row, own in zip(found, map(self.plain_logits, prompts, answers), strict=True)
            )
        except Exception:  # a model that takes no embeddings fails in its own way
            return False

    def _gates_agree(self, prompt: np.ndarray, answer: TokenIds) -> bool:
        """Whether open gates, and going on from a kept context, both give the stock logits."""
        own = self.plain_logits(prompt, answer)
        allowed = tolerance_of(self.model) * own.std(-1).max()
        expected = own.log_softmax(-1)[range(len(answer)), list(answer)]
        try:
            context = ContextPass(self, prompt, answer)
            gated, _ = context.through_gates(np.zeros((2, len(prompt))))
            gaps = [gated - expected, self.logits([prompt] * 2, [answer] * 2, context) - own]
        except Exception:  # a model with other layers than attention fails in its own way
            return False
        return all(gap.abs().max() <= allowed for gap in gaps)

    def _find_decoder_start(self, probe: np.ndarray) -> None:
        """The start token and, as for BART and NLLB, the special token that opens every answer."""

        def setting(*names: str) -> Any:
            configs = (self.model.generation_config, self.inner.config)
            found = (getattr(config, name, None) for name in names for config in configs)
            return next((one for one in found if one is not None), None)

        self.decoder_start = [setting("decoder_start_token_id", "bos_token_id")]
        if (forced := setting("forced_bos_token_id")) is not None:
            self.decoder_start.append(forced)
            return
        opening = int(self.plain_logits(probe, probe[:1]).argmax())
        if language := getattr(self.tokenizer, "tgt_lang", None):
            opening = self.tokenizer.convert_tokens_to_ids(language)
        others = {*self._ends, self.tokenizer.unk_token_id, self.tokenizer.pad_token_id}
        if opening in set(self.tokenizer.all_special_ids) - others - {*self.decoder_start}:
            self.decoder_start.append(opening)

    def _stock_logits(self, prompt: np.ndarray, answer: TokenIds, model: Any) -> Tensor:
        return self.answer_logits(self.stock_call(prompt, answer, model), len(answer))[0]

    def _with_encoder(self, prompts: Tensor, ends: np.ndarray, answers: np.ndarray) -> Tensor:
        start = np.tile(self.decoder_start, (len(answers), 1))
        return self.model(
            inputs_embeds=prompts,
            attention_mask=self._tensor(np.arange(prompts.shape[1]) < ends[:, None]),
            decoder_input_ids=self._tensor(np.hstack([start, answers[:, :-1]])),
            use_cache=False,
        ).logits[:, -answers.shape[1] :]

    def _decoder_only(
        self, cache: Cache | None, prompts: Tensor, ends: np.ndarray, answers: np.ndarray
    ) -> Tensor:
        """Each answer follows its own prompt at once. No token sees the padding that comes last."""
        joined = torch.cat([prompts, self.embed(answers[:, :-1])], 1)
        length = joined.shape[1]
        places = np.arange(length)
        places = np.where(
            places < ends[:, None], places, places + (prompts.shape[1] - ends)[:, None]
        )
        predicting = ends[:, None] - 1 + np.arange(answers.shape[1])

        def take(sequences: Tensor, positions: np.ndarray) -> Tensor:
            index = torch.tensor(positions, device=sequences.device)[..., None]
            # Counted from the end, since a learnt prompt comes first.
            return sequences[:, -length:].gather(1, index.expand(-1, -1, sequences.shape[-1]))

        # The head is the dearest layer, so it sees only the positions that predict the answer.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: take(given[0], predicting)):
            going_on = {"use_cache": False} if cache is None else {self.cache_argument: cache}
            embeddings = take(joined, places.clip(max=length - 1))
            return self.model(inputs_embeds=embeddings, **going_on).logits

    def _tokens_without_space(self) -> list[int]:
        space = self.tokenizer.convert_ids_to_tokens(self._blank())[0]  # such as `Ġ` or `▁`
        return [one for piece, one in self.tokenizer.get_vocab().items() if piece[:1] != space]

    def _blank(self) -> int:
        """The baseline of the gradient methods. An end token would tell a decoder to start anew."""
        if self.has_encoder and self.tokenizer.pad_token_id is not None:
            return self.tokenizer.pad_token_id
        space = self.tokens.encode([" "])[0].token_ids
        return int(space[-1]) if len(space) else self.tokens.special_id("pad")


@contextmanager
def _generating_with(model: Any, config: GenerationConfig) -> Iterator[None]:
    """Puts `config` in the place of the model's own, which would fill the gaps of one passed to
    `generate`, and may ask for sampling, penalties or another kind of result."""
    with ExitStack() as restoring:
        for part in model.modules():
            if own := vars(part).get("generation_config"):
                restoring.callback(setattr, part, "generation_config", own)
                part.generation_config = config
        yield
