"""What the methods with a baseline share: the two end points, and the completeness check."""

import numpy as np
import torch

from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import BaselineSettings
from textfocus.models.classifier import Classifier, explained_output
from textfocus.models.lines import Line


class BaselinePath(torch.nn.Module):
    """The explained outputs as a function of the text's word embeddings.

    Special tokens are not part of the input, so no baseline or noise can touch them.
    """

    def __init__(self, classifier: Classifier, example: Example, settings: BaselineSettings):
        super().__init__()
        self.model = classifier.model  # registered, so that Captum finds its modules
        self._classifier, self._example, self._settings = classifier, example, settings
        self._frame = classifier.embed(example.token_ids[None])
        self._positions = torch.as_tensor(np.flatnonzero(example.is_text), device=classifier.device)
        self.input = self._frame[:, self._positions]
        baseline_id = classifier.tokens.special_id(settings.baseline)
        self.baseline = classifier.embed(np.full((1, len(self._positions)), baseline_id))
        self.length = len(example.token_ids)
        self.batch_size = classifier.batch_size(self.length)
        self.model_calls = 0

    def forward(self, text_embeddings: torch.Tensor) -> torch.Tensor:
        self.model_calls += len(text_embeddings)
        return self.explained(self._classifier.forward(self._framed(text_embeddings)))

    def line(self, positions: np.ndarray) -> Line:
        """These points between the baseline, at 0, and the input. Each counts as a model call."""
        self.model_calls += len(positions)
        start = self._framed(self.baseline)[0]
        # One step for each token makes its derivative that token's share of the slope.
        steps = torch.as_tensor(positions).to(start)[:, None].repeat(1, self.length)
        return Line(start, self._frame[0] - start, steps.requires_grad_())

    def _framed(self, text_embeddings: torch.Tensor) -> torch.Tensor:
        frames = self._frame.expand(len(text_embeddings), -1, -1)
        return frames.index_copy(1, self._positions, text_embeddings)

    def of_text(self, values: torch.Tensor) -> torch.Tensor:
        """Without the special tokens, in the last dimension."""
        return values[..., self._positions]

    def explained(self, logits: torch.Tensor) -> torch.Tensor:
        return explained_output(logits, self._settings.output)[:, list(self._example.targets)]

    @torch.no_grad()
    def change(self) -> np.ndarray:
        """f(input) − f(baseline), for each target."""
        at_input, at_baseline = self(torch.cat([self.input, self.baseline])).cpu().numpy()
        return at_input - at_baseline

    def allowed_error(self, change: np.ndarray) -> np.ndarray:
        settings = self._settings
        return np.maximum(settings.tolerance * np.abs(change), settings.absolute_tolerance)

    def is_complete(self, values: np.ndarray, change: np.ndarray) -> np.ndarray:
        return np.abs(change - values.sum(-1)) <= self.allowed_error(change)

    def attribution(self, values: np.ndarray, change: np.ndarray) -> Attribution:
        """Package values for the text's tokens with their error, the paper's Equation 8."""
        gap = np.abs(change - values.sum(-1))
        return Attribution(
            self._example.pad_special(values),
            self.model_calls,
            completeness_error=gap / np.maximum(np.abs(change), np.finfo(np.float32).eps),
            converged=self.is_complete(values, change),
        )


def per_token(attributions: torch.Tensor) -> np.ndarray:
    """Captum's result for one input, summed over the embedding dimension."""
    return attributions[0].detach().sum(-1).cpu().numpy()
