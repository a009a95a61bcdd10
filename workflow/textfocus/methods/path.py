"""What the gradient methods with a baseline share: the two ends, and the completeness check."""

import numpy as np
import torch

from textfocus.methods.attribution import Attribution
from textfocus.methods.options import BaselineSettings
from textfocus.models.lines import Line
from textfocus.models.tokenized import TokenSubject

# A difference of two float32 outputs is rounding error below this.
_ROUNDING = 1e-5


class BaselinePath(torch.nn.Module):
    """The explained outputs as a function of the text's word embeddings.

    Special tokens are not part of the input, so no baseline or noise can touch them.
    """

    def __init__(self, subject: TokenSubject, settings: BaselineSettings):
        super().__init__()
        self.model = subject.module  # registered, so that Captum finds its modules
        self.subject, self.settings = subject, settings
        self._whole, self._replaced = subject.embed(), subject.embed(settings.baseline)
        positions = np.flatnonzero(subject.example.is_text)
        self._positions = torch.as_tensor(positions, device=self._whole.device)
        self.input = self._whole[:, self._positions]
        self.baseline = self._replaced[:, self._positions]
        self.length = self._whole.shape[1]
        self.model_calls = 0

    def forward(self, text_embeddings: torch.Tensor) -> torch.Tensor:
        self.model_calls += len(text_embeddings)
        sequences = self._whole.expand(len(text_embeddings), -1, -1)
        sequences = sequences.index_copy(1, self._positions, text_embeddings)
        return self.subject.forward(sequences, self.settings.output)

    def line(self, positions: np.ndarray) -> Line:
        """These points between the baseline, at 0, and the input. Each counts as a model call."""
        self.model_calls += len(positions)
        start = self._replaced[0]
        # One step for each token makes its derivative that token's share of the slope.
        steps = torch.as_tensor(positions).to(start)[:, None].repeat(1, self.length)
        return Line(start, self._whole[0] - start, steps.requires_grad_())

    def of_text(self, values: torch.Tensor) -> torch.Tensor:
        """Without the special tokens, in the last dimension."""
        return values[..., self._positions]

    @torch.no_grad()
    def change(self) -> np.ndarray:
        """f(input) − f(baseline), for each target."""
        at_input, at_baseline = self(torch.cat([self.input, self.baseline])).cpu().numpy()
        return at_input - at_baseline

    def allowed_error(self, change: np.ndarray) -> np.ndarray:
        settings = self.settings
        return np.maximum(settings.tolerance * np.abs(change), settings.absolute_tolerance)

    def is_complete(self, values: np.ndarray, change: np.ndarray) -> np.ndarray:
        return np.abs(change - values.sum(-1)) <= self.allowed_error(change)

    def attribution(self, values: np.ndarray, change: np.ndarray) -> Attribution:
        """Values for the text's tokens, with their relative error: TextFocus's Equation 8."""
        gap, size = np.abs(change - values.sum(-1)), np.abs(change)
        error = gap / np.maximum(size, np.finfo(np.float32).eps)
        return Attribution(
            self.subject.example.pad_special(values),
            self.model_calls,
            completeness_error=np.where(np.maximum(gap, size) < _ROUNDING, 0, error),
            converged=self.is_complete(values, change),
        )


def per_token(attributions: torch.Tensor) -> np.ndarray:
    """Captum's result for one input, summed over the embedding dimension."""
    return attributions[0].detach().sum(-1).cpu().numpy()
