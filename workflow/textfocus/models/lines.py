"""Points on a straight line through the word embeddings, as Integrated Gradients asks for them."""

from typing import NamedTuple

import torch


class Line(NamedTuple):
    start: torch.Tensor  # tokens × width
    direction: torch.Tensor  # tokens × width
    steps: torch.Tensor  # points × tokens: how far each token has gone

    def points(self) -> torch.Tensor:
        return self.start + self.steps[..., None] * self.direction
