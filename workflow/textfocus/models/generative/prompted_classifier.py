"""A generative model as a classifier: after a prompt, which of the label words does it write?"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.models.base import Parse, Texts
from textfocus.models.example import Example
from textfocus.models.generative.generator import Generator
from textfocus.models.generative.prompted_model import PromptedModel, PromptSubject
from textfocus.models.generative.prompts import (
    Prompt,
    Template,
    has_chat,
    has_turns,
    shared_length,
    stops_in_mid_line,
)
from textfocus.models.heads import link
from textfocus.models.windows import fit_texts
from textfocus.text.tree import Span

# A text may take a token more within its prompt than on its own.
_SPARE_TOKENS = 2
# Label words are refused unless they get this share of the probability after one of these texts.
_LEAST_PROBABILITY = 1e-3
_TRIAL_TEXTS = ("Great fun for all.", "It was late again, and nobody told us why.", "What is it?")


class LabelTokens(NamedTuple):
    """How the model would start to write each label word."""

    spaces: list[int]  # tokens of white space that come before every word, as before digits
    firsts: list[int]  # each word's first token after those


class PromptedClassifier(PromptedModel):
    """A generator that classifies a text by the word that it would write after the template.

    A class's logit is that of its word's first token, less the mean over the classes. A shift of
    all logits changes no probability, and would otherwise outweigh the classes' difference.
    """

    has_logits = True

    def __init__(self, generator: Generator, template: str, label_words: Mapping[str, str]):
        self._words = [str(word).strip() for word in label_words.values()]
        if len(self._words) < 2 or not all(self._words):
            raise TextFocusError("give at least two classes in the label words, each with a word.")
        self._fields = ["text", "pair"] if "{pair}" in template else ["text"]
        refusals = []
        for reading in _readings(generator, template):
            super().__init__(generator, reading)
            reading.require(self._fields)
            try:
                self._labels = self._label_tokens()
                self._check_that_words_are_written()
                break
            except TextFocusError as refusal:
                refusals.append(refusal)
        else:
            raise refusals[0]
        self.classes = list(label_words)
        # A mosaic's texts go where the template has its one text.
        trial = self._trial(_TRIAL_TEXTS[0])
        inside, ids = np.flatnonzero(trial.is_text), trial.token_ids.tolist()
        between = generator.tokens.encode(["\n"])[0].token_ids.tolist()
        around = {"prefix": ids[: inside[0]], "suffix": ids[inside[-1] + 1 :], "between": between}
        room = self.frame.max_tokens - len(self._labels.spaces)
        self.frame = self.frame.model_copy(update=around | {"max_tokens": room})
        self._template_tokens = int((~trial.is_text).sum()) + len(self._labels.spaces)

    def read(self, texts: Texts, parse: Parse | None = None) -> Prompt:
        if len(texts) != len(self._fields):
            raise TextFocusError(
                "a pair needs a template with {text} and {pair}, and a single text one with only "
                "{text}. Change the template."
            )
        prompt = self.template.fill(dict(zip(self._fields, texts, strict=True)))
        return self.template.continued(prompt, self._words[0])[0]

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        others = self._template_tokens + _SPARE_TOKENS * len(texts)
        return fit_texts(self.generator.tokens, texts, windows, truncate, others)

    def bind(self, example: Example) -> "LabelSubject":
        return LabelSubject(self, example, self._labels)

    def output_kind(self, output: Output) -> str:
        return output

    def _label_tokens(self) -> LabelTokens:
        """Refuses words that their first tokens do not tell apart."""
        prompt = self.template.fill(dict.fromkeys(self._fields, _TRIAL_TEXTS[0]))
        found = [self.template.continued(prompt, word) for word in self._words]
        spelt = [[*start.token_ids.tolist(), *word.token_ids.tolist()] for start, word in found]
        decode = partial(self.generator.tokenizer.decode, skip_special_tokens=True)
        first = held = len(found[0][0].token_ids)
        shared = shared_length([token_ids[:-1] for token_ids in spelt])
        while first < shared and not decode(spelt[0][first]).strip():
            first += 1
        firsts = [token_ids[min(first, shared) :][:1] for token_ids in spelt]
        for word, own in zip(self._words, firsts, strict=True):
            if firsts.count(own) > 1 or not decode(own).strip() or shared < held:
                raise TextFocusError(
                    f"the label word {word!r} starts with the token {decode(own).strip()!r}, which "
                    "does not tell it from the others. Choose a word that the model has as one "
                    "token."
                )
        return LabelTokens(spelt[0][held:first], [token for [token] in firsts])

    def _check_that_words_are_written(self) -> None:
        """Among words that the model would never write, the likeliest tells nothing."""
        spaces, firsts = self._labels
        for text in _TRIAL_TEXTS:
            logits = self.generator.plain_logits(self._trial(text).token_ids, [*spaces, firsts[0]])
            if (total := logits[-1].softmax(-1)[firsts].sum().item()) >= _LEAST_PROBABILITY:
                return
        instead = self.generator.tokenizer.decode(int(logits[-1].argmax()))
        raise TextFocusError(
            f"the model would not write {' or '.join(map(repr, self._words))} after this template. "
            f"With the text {text!r}, they have a probability of {total:.1e}, and it writes "
            f"{instead!r}. Ask for one of the words, as in 'Answer in one word.', end the template "
            "where the word goes, or choose words that the model writes, with their capitals."
        )

    def _trial(self, text: str) -> Prompt:
        return self.read((text,) * len(self._fields))


def _readings(generator: Generator, text: str) -> Iterator[Template]:
    """The ways to put a user's template to the model, the more natural one first.

    A chat model gets a question or an instruction as a turn of its chat. A template that stops in
    mid-line, as `Sentiment:` does, is for it to continue. One with turns of its own stays as it is.
    """
    readings = [partial(Template, generator), partial(Template.in_chat, generator)]
    if not has_chat(generator.tokenizer) or has_turns(generator, text):
        readings.pop()
    elif not stops_in_mid_line(text):
        readings.reverse()
    return (reading(text) for reading in readings)


class LabelSubject(PromptSubject):
    """A prompt whose outputs are the logits of the label words that could follow it."""

    def __init__(self, model: PromptedModel, example: Example, labels: LabelTokens):
        # The logits are those at the last token's place, whichever token that is.
        super().__init__(model, example, [*labels.spaces, labels.firsts[0]], len(labels.firsts))
        self._firsts = labels.firsts

    def outputs_from(
        self, subjects: Sequence[Self], logits: torch.Tensor, output: Output
    ) -> torch.Tensor:
        own = logits[:, -1, self._firsts]
        return link(own - own.mean(1, keepdim=True), "softmax", output)

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray:
        return ends if output == "probability" else torch.as_tensor(ends).softmax(-1).numpy()
