"""Run an encoder on sequences of any lengths laid end to end, so that nothing is padded."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import Linear, functional

from textfocus.models.embedded import Line
from textfocus.models.encoders import Encoder, Layer, after_attention
from textfocus.models.products import project

# For each run of packed sequences that are of one length: how many, and that length.
Shapes = Sequence[tuple[int, int]]


def packed_logits(
    encoder: Encoder, sequences: Sequence[np.ndarray], types: Sequence[np.ndarray]
) -> Tensor:
    """The logits for token ids and their token types."""
    shapes = [(len(list(run)), length) for length, run in groupby(map(len, sequences))]
    (words, word_rows), (places, place_rows) = (
        np.unique(keys, return_inverse=True)
        for keys in (np.concatenate(sequences), _place_keys(encoder, types))
    )
    table = encoder.block.word_embeddings
    words_embedded = table(torch.as_tensor(words, dtype=torch.long, device=table.weight.device))
    terms = torch.cat([words_embedded, _places(encoder, places)])
    rows = torch.as_tensor(np.stack([word_rows, len(words) + place_rows], 1), device=terms.device)
    embedded = _embed(encoder, terms, rows, terms.new_ones(len(rows)))
    return _packed_layers(encoder, *embedded, shapes)


def packed_logits_on_lines(
    encoder: Encoder, lines: Sequence[Line], types: Sequence[np.ndarray]
) -> Tensor:
    """The same for each point of each line, with gradients for the steps."""
    shapes = [(len(line.steps), len(line.start)) for line in lines]
    starts = torch.cat([line.start for line in lines])
    starts = starts + _places(encoder, _place_keys(encoder, types))
    terms = torch.cat([starts, *(line.direction for line in lines)])
    tokens = torch.arange(len(starts), device=terms.device).split([size for _, size in shapes])
    own = torch.cat([one.repeat(count) for one, (count, _) in zip(tokens, shapes, strict=True)])
    rows = torch.stack([own, len(starts) + own], 1)
    steps = torch.cat([line.steps.flatten() for line in lines])
    return _packed_layers(encoder, *_embed(encoder, terms, rows, steps), shapes)


def _place_keys(encoder: Encoder, types: Sequence[np.ndarray]) -> np.ndarray:
    """One number for each token's type and position."""
    positions = encoder.block.position_embeddings.num_embeddings
    return np.concatenate([own.astype(int) * positions + np.arange(len(own)) for own in types])


def _places(encoder: Encoder, keys: np.ndarray) -> Tensor:
    """What the embedding block adds to a word with each of these keys."""
    block, table = encoder.block, encoder.block.position_embeddings
    types, positions = (
        torch.as_tensor(part, device=table.weight.device)
        for part in np.divmod(keys, table.num_embeddings)
    )
    # RoBERTa's positions start after its padding index.
    places = table(positions + (0 if table.padding_idx is None else table.padding_idx + 1))
    has_types = hasattr(block, "token_type_embeddings")
    return places + block.token_type_embeddings(types) if has_types else places


def _embed(
    encoder: Encoder, terms: Tensor, rows: Tensor, factors: Tensor
) -> tuple[Tensor, list[Tensor]]:
    """The first layer's input, queries, keys and values, for tokens that are sums of two terms.

    Token i is `terms[rows[i, 0]] + factors[i] * terms[rows[i, 1]]`. A LayerNorm is linear in the
    terms but for one scale for each token, so each term is projected once, however often it recurs.
    """
    norm, ones = encoder.block.LayerNorm, torch.ones_like(factors)
    terms = terms - terms.mean(1, keepdim=True)
    summed = torch.addcmul(terms[rows[:, 0]], factors[:, None], terms[rows[:, 1]])
    scale = (summed.square().mean(1) + norm.eps).rsqrt()
    # The biases are one more term, which every token has once.
    terms = torch.cat([terms * norm.weight, norm.bias[None]])
    rows = functional.pad(rows, (0, 1), value=len(terms) - 1)
    weights = torch.stack([scale, scale * factors, ones], 1)
    terms = _project_terms(encoder.widening, terms) if encoder.widening else terms
    tables = [terms, *(_project_terms(one, terms) for one in _projections(encoder.layers[0]))]
    hidden, *projected = (
        functional.embedding_bag(rows, table, per_sample_weights=weights, mode="sum")
        for table in tables
    )
    return hidden, projected


def _project_terms(linear: Linear, terms: Tensor) -> Tensor:
    """Only the last term, which holds the biases, gets the layer's own."""
    is_last = torch.arange(len(terms), device=terms.device)[:, None] == len(terms) - 1
    return functional.linear(terms, linear.weight).float() + is_last * linear.bias


def _packed_layers(
    encoder: Encoder, hidden: Tensor, projected: Sequence[Tensor], shapes: Shapes
) -> Tensor:
    """`hidden` is tokens × width. Only attention sees where a sequence ends."""
    for depth, layer in enumerate(encoder.layers[:-1]):
        if depth:
            projected = [project(linear, hidden) for linear in _projections(layer)]
        hidden = after_attention(layer, hidden, _attend(projected, shapes, encoder.heads))
    return encoder.last_layer_and_head(_unpacked(hidden, shapes))


def _projections(layer: Layer) -> list[Linear]:
    return [layer.query, layer.key, layer.value]


def _attend(projected: Sequence[Tensor], shapes: Shapes, heads: int) -> Tensor:
    by_head = (_unpacked(part.unflatten(-1, (heads, -1)), shapes) for part in projected)
    mixed = (
        functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in run))
        for run in zip(*by_head, strict=True)
    )
    return torch.cat([run.transpose(1, 2).flatten(0, 1) for run in mixed]).flatten(1)


def _unpacked(tokens: Tensor, shapes: Shapes) -> list[Tensor]:
    runs = tokens.split([count * length for count, length in shapes])
    return [run.unflatten(0, shape) for run, shape in zip(runs, shapes, strict=True)]
