"""A `Classifier` as a model, and its subjects: sequences of tokens that have embeddings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

import numpy as np
import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import with_progress
from textfocus.core.settings import Output, Precision, SpecialToken
from textfocus.models.classifier import Classifier
from textfocus.models.example import Example
from textfocus.models.heads import link
from textfocus.models.lines import Line
from textfocus.models.loading import fresh_copy
from textfocus.models.memory import halve_batches
from textfocus.models.model import Background, Model, Parse, Removal, Span, Subject, Texts
from textfocus.models.network import TOLERANCE, stock_failure
from textfocus.models.windows import fit_texts

_TOKENS_BETWEEN_PROGRESS_LINES = 100_000
_MANY_UNKNOWN = 0.2
_BASELINES: tuple[SpecialToken, ...] = ("unk", "mask", "pad")


class TokenModel(Model):
    def __init__(self, classifier: Classifier):
        self.classifier = classifier
        self.name, self.classes = classifier._name, classifier.classes
        has_gradients = classifier._network.plain is not None or classifier._has_own_forward
        self.offers = {"coalitions", "classifier", *["gradients"] * has_gradients}
        self.baselines = [t for t in _BASELINES if t in classifier.tokens.frame.special_ids]
        self.head, self.frame = classifier.head, classifier.tokens.frame

    def read(self, texts: Texts, parse: Parse) -> Example:
        return self.classifier.tokens.read(texts, self.classifier._network.takes_types)

    def bind(self, example: Example) -> "TokenSubject":
        return TokenSubject(self.classifier, example)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        types = [one.token_types for one in examples if one.token_types is not None]
        ids, outputs = [one.token_ids for one in examples], self.classifier.outputs
        return outputs(ids, "logit", types) if types else outputs(ids)

    def output_kind(self, output: Output) -> str:
        head = self.classifier.head
        link(torch.zeros(1), head, output)
        return "score" if head == "regression" else output

    def describe_removal(self, removal: Removal) -> str:
        if isinstance(removal, Background):
            return "replaced by background texts' words"
        if removal == "deleted":
            return removal
        token_id = self.classifier.tokens.special_id(removal)
        return f"replaced by {self.classifier.tokenizer.convert_ids_to_tokens(token_id)}"

    def spell(self, example: Example) -> list[str]:
        return self.classifier.tokenizer.convert_ids_to_tokens(example.token_ids.tolist())

    def fit(self, texts: Texts, windows: bool, truncate: bool) -> list[tuple[Span, ...]]:
        return fit_texts(self.classifier.tokens, texts, windows, truncate)

    def check(self, texts: Texts, example: Example) -> list[str]:
        tokens, notes = self.classifier.tokens, []
        if spelt := [token for text in texts for token in tokens.structural_tokens_in(text)]:
            notes.append(f"{spelt[0]} in the text is read as characters, not as a special token.")
        elif not self.classifier._has_own_forward:
            self._compare_with_stock(texts, example)
        text_ids = example.token_ids[example.is_text]
        unknown = int((text_ids == tokens.tokenizer.unk_token_id).sum())
        if unknown > _MANY_UNKNOWN * len(text_ids):
            notes.append(
                f"{unknown:,} of {len(text_ids):,} tokens are unknown to the model (UNK), so it "
                "cannot tell those words apart. Is it a model for this language?"
            )
        return notes

    def variant(self, precision: Precision, weights_seed: int | None) -> "TokenModel":
        classifier = self.classifier
        if weights_seed is not None:
            classifier = Classifier(
                fresh_copy(classifier._network.inner, weights_seed),
                classifier.tokenizer,
                device=str(classifier.device),
                batch_tokens=classifier.batch_tokens,
            )
        if precision != "float32":
            classifier = classifier._changed(_precision=precision)
        changed = copy(self)
        changed.classifier = classifier
        return changed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.classifier._network.in_use(), torch.inference_mode(False), torch.enable_grad():
            yield

    def recover(self, error: RuntimeError) -> None:
        halve_batches(self.classifier, error)

    @torch.no_grad()
    def _compare_with_stock(self, texts: Texts, example: Example) -> None:
        network = self.classifier._network
        try:
            expected = network.stock_logits(texts).cpu().numpy()
        except Exception as error:  # each architecture fails in its own way
            raise stock_failure(network.inner, error) from error
        subject = TokenSubject(self.classifier._changed(_precision="float32"), example)
        found = subject.evaluate(np.ones((1, len(example.token_ids)), bool), "deleted", "logit")
        if not np.allclose(found, expected, TOLERANCE, TOLERANCE):
            raise TextFocusError(
                f"for this input our logits differ from {type(network.inner).__name__}'s own by "
                f"{np.abs(found - expected).max():.2g}, so the values would not be the model's. "
                "To explain it, wrap it in a function from texts to scores."
            )


class TokenSubject(Subject):
    """Beyond coalitions, it evaluates any embeddings in place of its tokens', with gradients."""

    def __init__(self, classifier: Classifier, example: Example):
        super().__init__(example)
        self._classifier = classifier

    def evaluate(self, present: np.ndarray, removal: Removal, output: Output) -> np.ndarray:
        count = -(-present.size // _TOKENS_BETWEEN_PROGRESS_LINES)
        parts = np.array_split(present, min(count, len(present)))
        outputs = (self._evaluate(part, removal, output) for part in parts)
        return np.concatenate(list(with_progress(outputs, len(parts), "batches of coalitions")))

    def probabilities(self, ends: np.ndarray, output: Output) -> np.ndarray | None:
        if (head := self._classifier.head) == "regression":
            return None
        if output == "probability":
            return ends
        return link(torch.as_tensor(ends), head, "probability").numpy()

    def token_vectors(self) -> np.ndarray | None:
        if self._classifier._network.plain is None:
            return None
        return self.embed()[0].cpu().numpy()

    @property
    def classifier(self) -> Classifier:
        """For a user's own method. It applies a pair's token types without being told."""
        types = self.example.token_types
        return self._classifier if types is None else self._classifier._changed(_pair_types=types)

    @property
    def module(self) -> torch.nn.Module:
        return self._classifier.model

    @property
    def embedding_block(self) -> torch.nn.Module | None:
        return self._classifier.embedding_block

    @property
    def batch_tokens(self) -> int:
        return self._classifier.batch_tokens

    def embedding_spread(self) -> float:
        """The standard deviation of the model's word embeddings."""
        return self._classifier._network.inner.get_input_embeddings().weight.std().item()

    def embed(self, baseline: SpecialToken | None = None) -> torch.Tensor:
        """1 × tokens × dimensions: the input's embeddings, or with its text replaced."""
        ids = self.example.token_ids
        if baseline is not None:
            ids = np.where(self.example.is_text, self._replacement(baseline), ids)
        return self._classifier.embed(ids[None])

    def forward(self, embeddings: torch.Tensor, output: Output) -> torch.Tensor:
        """Sequences × targets."""
        logits = self._classifier._forward(embeddings, self.example.token_types)
        return self._of_targets(logits, output)

    def without_fast_paths(self) -> "TokenSubject":
        """The same, through the model's own operations in their own order."""
        return TokenSubject(self._classifier._changed(_uses_fast_paths=False), self.example)

    @staticmethod
    def forward_on_lines(
        subjects: Sequence["TokenSubject"], lines: Sequence[Line], output: Output
    ) -> list[torch.Tensor]:
        """Points × targets for each subject's line, in one batch where the model allows."""
        types = [subject.example.token_types for subject in subjects]
        logits = subjects[0]._classifier._forward_on_lines(lines, types)
        parts = logits.split([len(line.steps) for line in lines])
        return [one._of_targets(part, output) for one, part in zip(subjects, parts, strict=True)]

    def _of_targets(self, logits: torch.Tensor, output: Output) -> torch.Tensor:
        return link(logits, self._classifier.head, output)[:, list(self.example.targets)]

    def _evaluate(self, present: np.ndarray, removal: Removal, output: Output) -> np.ndarray:
        ids, types = self.example.token_ids, self.example.token_types
        if removal == "deleted":
            kept, sequences = present.copy(), [ids[row] for row in present]
            # A model with no special tokens, such as GPT-2, cannot read an empty sequence.
            for index in np.flatnonzero(~present.any(1)):
                kept[index, 0], sequences[index] = True, np.array([self._replacement("sep")])
        else:
            kept = np.ones_like(present)
            sequences = list(np.where(present, ids, self._replacement(removal)))
        if types is None:
            return self._classifier.outputs(sequences, output)
        return self._classifier.outputs(sequences, output, [types[row] for row in kept])

    def _replacement(self, removal: SpecialToken | Background) -> int | np.ndarray:
        """One id, or a background text's ids, padded or cut to this input's length."""
        tokens, length = self._classifier.tokens, len(self.example.token_ids)
        if not isinstance(removal, Background):
            return tokens.special_id(removal)
        ids = tokens.frame.wrap(tokens.encode([removal.text])[0].token_ids)[:length]
        return np.pad(ids, (0, length - len(ids)), constant_values=tokens.special_id("pad"))
