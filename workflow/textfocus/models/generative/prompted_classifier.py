"""A generative model as a classifier: after a prompt, which of the label words does it write?"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.models.base import Parse, Texts
from textfocus.models.example import Example
from textfocus.models.generative.generator import Generator
from textfocus.models.generative.prompted_model import PromptingModel, PromptSubject
from textfocus.models.generative.prompts import Template
from textfocus.models.heads import link
from textfocus.models.windows import fit_texts
from textfocus.text.tree import Span

# A text may take a token more within its prompt than on its own.
_SPARE_TOKENS = 2


class PromptedClassifier(PromptingModel):
    """A class's logit is that of its word's first token, less the mean over the classes. A shift
    of all logits changes no probability, and would otherwise outweigh the classes' difference."""

    has_logits = True

    def __init__(self, generator: Generator, template: str, label_words: Mapping[str, str]):
        super().__init__(generator)
        self._template = Template(generator.tokens, template).having(["text"], ["pair"])
        self._fields = ["text", "pair"] if "pair" in self._template.fields else ["text"]
        self._template.having(self._fields, [])
        probe = self._template.read(dict.fromkeys(self._fields, "A text"))
        self._template_tokens = int((~probe.is_text).sum())
        self.classes = list(label_words)
        self._label_ids = self._first_tokens(
            label_words, self._template.gap_after(probe, generator.has_encoder)
        )
        # For mosaics, whose texts go where the template has its one text.
        inside, ids = np.flatnonzero(probe.is_text), probe.token_ids.tolist()
        between = generator.tokens.encode(["\n"])[0].token_ids.tolist()
        around = {"prefix": ids[: inside[0]], "suffix": ids[inside[-1] + 1 :], "between": between}
        self.frame = self.frame.model_copy(update=around)

    def read(self, texts: Texts, parse: Parse) -> Example:
        if len(texts) != len(self._fields):
            raise TextFocusError(
                "a pair needs a template with {text} and {pair}, and a single text one with only "
                "{text}. Change the template."
            )
        return self._template.read(dict(zip(self._fields, texts, strict=True)))

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        others = self._template_tokens + _SPARE_TOKENS * len(texts)
        return fit_texts(self.generator.tokens, texts, windows, truncate, others)

    def bind(self, example: Example) -> "LabelSubject":
        return LabelSubject(self.generator, example, self._label_ids)

    def output_kind(self, output: Output) -> str:
        return output

    def _first_tokens(self, label_words: Mapping[str, str], gap: str) -> list[int]:
        tokens, words = self.generator.tokens, [str(word).strip() for word in label_words.values()]
        if len(words) < 2 or not all(words):
            raise TextFocusError("give at least two classes in the label words, each with a word.")
        firsts = [int(ids[0]) for ids, _ in tokens.encode([gap + word for word in words])]
        for word, first in zip(words, firsts, strict=True):
            piece = tokens.tokenizer.decode([first], skip_special_tokens=True).strip()
            if firsts.count(first) > 1 or not piece:
                raise TextFocusError(
                    f"the label word {word!r} starts with the token {piece!r}, which does not tell "
                    "it from the others. Choose a word that the model has as one token."
                )
        return firsts


class LabelSubject(PromptSubject):
    def __init__(self, generator: Generator, example: Example, label_ids: list[int]):
        super().__init__(generator, example)
        self._label_ids = label_ids

    @property
    def answer_ids(self) -> Sequence[int]:
        return self._label_ids[:1]  # any one token, since only its place matters

    @property
    def class_count(self) -> int:
        return len(self._label_ids)

    def outputs_from(
        self, subjects: Sequence[Self], logits: torch.Tensor, output: Output
    ) -> torch.Tensor:
        own = logits[:, 0, self._label_ids]
        return link(own - own.mean(1, keepdim=True), "softmax", output)

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray:
        return ends if output == "probability" else torch.as_tensor(ends).softmax(-1).numpy()
