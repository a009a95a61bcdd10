"""Run an encoder on sequences of any lengths laid end to end, so that nothing is padded."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from textfocus.models.encoders import Encoder, after_attention
from textfocus.models.products import project


def packed_logits(encoder: Encoder, runs: Sequence[Tensor]) -> Tensor:
    """The logits of all rows. Each run is what `Encoder.embed` gives for sequences of one length.

    The layers work on tokens × width. Only attention sees where a sequence ends.
    """
    shapes = [run.shape[:2] for run in runs]
    hidden = torch.cat([run.flatten(0, 1) for run in runs])
    for layer in encoder.layers[:-1]:
        projected = [project(linear, hidden) for linear in (layer.query, layer.key, layer.value)]
        hidden = after_attention(layer, hidden, _attend(projected, shapes, encoder.heads))
    return encoder.last_layer_and_head(_unpacked(hidden, shapes))


def _attend(projected: Sequence[Tensor], shapes: Sequence[torch.Size], heads: int) -> Tensor:
    by_head = (_unpacked(part.unflatten(-1, (heads, -1)), shapes) for part in projected)
    mixed = (
        functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in run))
        for run in zip(*by_head, strict=True)
    )
    return torch.cat([run.transpose(1, 2).flatten(0, 1) for run in mixed]).flatten(1)


def _unpacked(tokens: Tensor, shapes: Sequence[torch.Size]) -> list[Tensor]:
    runs = tokens.split([shape.numel() for shape in shapes])
    return [run.unflatten(0, shape) for run, shape in zip(runs, shapes, strict=True)]
