"""The two interfaces that methods see. Nothing here imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output, Precision, SpecialToken
from textfocus.models.example import Example
from textfocus.models.vocabulary import Frame
from textfocus.text.tree import Node, Span

Texts = tuple[str, ...]  # one text, or a pair
Head = Literal["softmax", "multi-label", "one-logit", "regression", "generative"]
Parse = Callable[[str], list[Node]]


class Background(NamedTuple):
    """An absent token is replaced by the token at its position in this text."""

    text: str


# What becomes of an absent token.
Removal = SpecialToken | Literal["deleted"] | Background


class Subject(ABC):
    """A model bound to one input."""

    # Groupings of the tokens, finest first, if the caller has already parsed the input.
    levels: Sequence[np.ndarray] = ()
    # Counted only by a subject that remembers its answers, and so makes fewer calls than asked.
    distinct_calls: int | None = None

    def __init__(self, example: Example):
        self.example = example

    @abstractmethod
    def evaluate(self, present: np.ndarray, removal: Removal, output: Output) -> np.ndarray:
        """Coalitions × classes, where `present` is coalitions × tokens."""

    def evaluate_together(
        self,
        subjects: Sequence[Self],
        present: Sequence[np.ndarray],
        removal: Removal,
        output: Output,
    ) -> list[np.ndarray]:
        """`evaluate` for several subjects of this model, whose coalitions may share batches."""
        pairs = zip(subjects, present, strict=True)
        return [subject.evaluate(own, removal, output) for subject, own in pairs]

    @abstractmethod
    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        """For `ends`, the outputs with every token and with none. None if the model has none."""

    def log_odds(self, outputs: np.ndarray) -> np.ndarray:
        """Its outputs on a scale that does not saturate, as logits and scores already are."""
        return outputs

    def output_tokens(self) -> np.ndarray:
        """How many written tokens each class's output stands for."""
        return np.ones(1)

    def cue_tokens(self, target: int) -> np.ndarray:
        """The ids of the question and of that part of the answer, which a source may repeat."""
        return np.empty(0, dtype=int)

    def token_vectors(self) -> np.ndarray | None:
        """Tokens × dimensions, if the model shows its word embeddings."""
        return None


class Model(ABC):
    """Turns inputs into an output for each class."""

    name: str | None = None
    classes: list[str]
    classes_are_numbers = False  # whether an integer names a class, rather than its place
    # What methods may need of it: "coalitions", "gradients", and a "classifier" for users' own.
    offers: Collection[str] = ("coalitions",)
    baselines: Sequence[SpecialToken] = ()  # the tokens worth trying in place of absent ones
    head: Head = "softmax"  # of a function with several scores, the highest names the class
    has_mask = True  # without one, masking deletes
    has_logits = False  # a network's own, on whose scale the methods' defaults were chosen
    frame = Frame(
        prefix=[], between=[], suffix=[], special_ids={}, substitutes={}, max_tokens=2**31
    )

    @property
    def is_exclusive(self) -> bool:
        """Whether an input has exactly one of the classes."""
        return self.head == "softmax"

    def name_classes(self, labels: Iterable[Any]) -> None:
        given = list(labels)
        if len(set(map(str, given))) < len(given) or len(self.classes) not in (0, len(given)):
            count = len(self.classes) or len(given)
            raise TextFocusError(f"there are {count} scores, so give as many distinct `classes`.")
        self.classes = list(map(str, given))
        self.classes_are_numbers = any(not isinstance(label, str) for label in given)

    @abstractmethod
    def read(self, texts: Texts, parse: Parse) -> Example:
        """The input's tokens, with no targets. A model without a tokenizer takes `parse`'s."""

    @abstractmethod
    def bind(self, example: Example) -> Subject: ...

    @abstractmethod
    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        """Examples × classes: the logits or scores of whole inputs."""

    @abstractmethod
    def output_kind(self, output: Output) -> str:
        """What readers should call this output. It is refused if the model lacks it."""

    @abstractmethod
    def describe_removal(self, removal: Removal) -> str:
        """What becomes of an absent word, such as `deleted`."""

    def spell(self, example: Example) -> list[str]:
        """Each token as a string."""
        return [example.text[start:end] for start, end in example.offsets]

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        """The parts of the input that the model reads at a time: in each, a span of every text."""
        return [tuple((0, len(text)) for text in texts)]

    def check(self, texts: Texts, example: Example) -> list[str]:
        """Warnings about an input. It is refused if our output for it is not the model's own."""
        return []

    def variant(self, precision: Precision, weights_seed: int | None) -> "Model":
        """The model in that precision and, if there is a seed, with fresh random weights."""
        if precision != "float32" or weights_seed is not None:
            raise TextFocusError("`precision` and `randomise_model` need a transformers model.")
        return self

    def afresh(self) -> "Model":
        """The model without what it remembers of earlier inputs."""
        return self

    def in_use(self) -> AbstractContextManager[Any]:
        """Held while a method works on the model."""
        return nullcontext()

    def recover(self, error: RuntimeError) -> None:
        """Prepare to try again after this error, or raise it."""
        raise error
