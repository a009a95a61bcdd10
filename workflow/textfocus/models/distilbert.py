"""Fast paths for DistilBERT. Its head reads only the first position of the last layer."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from textfocus.models.lines import Line

# For each run of packed sequences that are of one length: how many, and that length.
Shapes = Sequence[tuple[int, int]]

_LINEAR = re.compile(r"(_lin|lin\d)$")


def fits(model: Any) -> bool:
    """The fast paths read the weights themselves, so an adapter around one rules them out."""
    if type(model).__name__ != "DistilBertForSequenceClassification":
        return False
    layers = model.distilbert.transformer.named_modules()
    return all(type(part) is torch.nn.Linear for name, part in layers if _LINEAR.search(name))


def pooled_logits(model: Any, embeddings: torch.Tensor) -> torch.Tensor:
    """The stock model's logits for unpadded input, with about a sixth less work."""
    hidden = model.distilbert.embeddings(input_ids=None, inputs_embeds=embeddings)
    for layer in model.distilbert.transformer.layer[:-1]:
        hidden = layer(hidden)
    return _last_layer_and_head(model, [hidden])


def can_pack(model: Any) -> bool:
    return model.config.activation == "gelu" and model.config.n_layers >= 2


def packed_logits(model: Any, sequences: Sequence[np.ndarray]) -> torch.Tensor:
    """The same for token ids of any lengths, laid end to end. It gives no gradients."""
    shapes = [(len(list(run)), length) for length, run in groupby(map(len, sequences))]
    ids, positions = (
        torch.as_tensor(np.concatenate(parts), dtype=torch.long, device=model.device)
        for parts in (sequences, [np.arange(len(sequence)) for sequence in sequences])
    )
    block, (words, word_rows) = model.distilbert.embeddings, ids.unique(return_inverse=True)
    places = block.position_embeddings.weight[: max(map(len, sequences))]
    terms = torch.cat([block.word_embeddings(words), places])
    rows = torch.stack([word_rows, len(words) + positions], 1)
    embedded = _embed(model, terms, rows, terms.new_ones(len(ids)))
    # All layers write here: on a CPU, a fresh large tensor costs a page fault for each page.
    scratch = terms.new_empty(3, len(ids) * max(model.config.dim, -(-model.config.hidden_dim // 3)))
    return _packed_layers(model, *embedded, shapes, scratch)


def packed_logits_on_lines(model: Any, lines: Sequence[Line]) -> torch.Tensor:
    """The same for each point of each line, with gradients for the steps."""
    places = model.distilbert.embeddings.position_embeddings.weight
    shapes = [(len(line.steps), len(line.start)) for line in lines]
    starts = torch.cat([line.start + places[: len(line.start)] for line in lines])
    terms = torch.cat([starts, *(line.direction for line in lines)])
    tokens = torch.arange(len(starts), device=model.device).split([size for _, size in shapes])
    own = torch.cat([one.repeat(count) for one, (count, _) in zip(tokens, shapes, strict=True)])
    rows = torch.stack([own, len(starts) + own], 1)
    steps = torch.cat([line.steps.flatten() for line in lines])
    return _packed_layers(model, *_embed(model, terms, rows, steps), shapes)


def _embed(
    model: Any, terms: torch.Tensor, rows: torch.Tensor, factors: torch.Tensor
) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """The first layer's input, queries, keys and values, for tokens that are sums of two terms.

    Token i is `terms[rows[i, 0]] + factors[i] * terms[rows[i, 1]]`. A LayerNorm is linear in the
    terms but for one scale for each token, so each term is projected once, however often it recurs.
    """
    norm, ones = model.distilbert.embeddings.LayerNorm, torch.ones_like(factors)
    terms = terms - terms.mean(1, keepdim=True)
    summed = torch.addcmul(terms[rows[:, 0]], factors[:, None], terms[rows[:, 1]])
    scale = (summed.square().mean(1) + norm.eps).rsqrt()
    # The biases are one more term, which every token has once.
    terms = torch.cat([terms * norm.weight, norm.bias[None]])
    rows = functional.pad(rows, (0, 1), value=len(terms) - 1)
    weights = torch.stack([scale, scale * factors, ones], 1)
    tables = [terms]
    for linear in _projections(model.distilbert.transformer.layer[0]):
        tables.append(terms @ linear.weight.T)
        tables[-1][-1] += linear.bias
    hidden, *projected = (
        functional.embedding_bag(rows, table, per_sample_weights=weights, mode="sum")
        for table in tables
    )
    return hidden, projected


def _packed_layers(
    model: Any,
    hidden: torch.Tensor,
    projected: Sequence[torch.Tensor],
    shapes: Shapes,
    scratch: torch.Tensor | None = None,
) -> torch.Tensor:
    """`hidden` is tokens × width. Only attention sees where a sequence ends."""
    thirds = [None] * 3 if scratch is None else scratch
    gelu = functional.gelu if scratch is None else torch.ops.aten.gelu_
    for depth, layer in enumerate(model.distilbert.transformer.layer[:-1]):
        attention, ffn = layer.attention, layer.ffn
        if depth:
            projected = list(map(_linear, _projections(layer), [hidden] * 3, thirds))
        mixed = _attend(projected, shapes, attention.n_heads)
        hidden = layer.sa_layer_norm(_add_linear(hidden, attention.out_lin, mixed))
        inner = gelu(_linear(ffn.lin1, hidden, scratch))
        hidden = layer.output_layer_norm(_add_linear(hidden, ffn.lin2, inner))
    return _last_layer_and_head(model, _unpacked(hidden, shapes))


def _projections(layer: Any) -> list[Any]:
    return [layer.attention.q_lin, layer.attention.k_lin, layer.attention.v_lin]


def _linear(linear: Any, hidden: torch.Tensor, scratch: torch.Tensor | None) -> torch.Tensor:
    if scratch is None:
        return linear(hidden)
    out = scratch.flatten()[: len(hidden) * linear.out_features].view(len(hidden), -1)
    return torch.addmm(linear.bias, hidden, linear.weight.T, out=out)


def _add_linear(residual: torch.Tensor, linear: Any, hidden: torch.Tensor) -> torch.Tensor:
    return residual.add_(linear.bias).addmm_(hidden, linear.weight.T)


def _attend(projected: Sequence[torch.Tensor], shapes: Shapes, heads: int) -> torch.Tensor:
    by_head = (_unpacked(part.unflatten(-1, (heads, -1)), shapes) for part in projected)
    mixed = (
        functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in run))
        for run in zip(*by_head, strict=True)
    )
    return torch.cat([run.transpose(1, 2).flatten(0, 1) for run in mixed]).flatten(1)


def _unpacked(tokens: torch.Tensor, shapes: Shapes) -> list[torch.Tensor]:
    runs = tokens.split([count * length for count, length in shapes])
    return [run.unflatten(0, shape) for run, shape in zip(runs, shapes, strict=True)]


def _last_layer_and_head(model: Any, runs: Sequence[torch.Tensor]) -> torch.Tensor:
    """Each of `runs` is sequences × tokens × width."""
    last = model.distilbert.transformer.layer[-1]
    first = torch.cat([hidden[:, 0] for hidden in runs])
    pooled = last.sa_layer_norm(first + _attend_from_first(last.attention, first, runs))
    pooled = last.output_layer_norm(pooled + last.ffn(pooled[:, None])[:, 0])
    return model.classifier(torch.relu(model.pre_classifier(pooled)))


def _attend_from_first(
    attention: Any, first: torch.Tensor, runs: Sequence[torch.Tensor]
) -> torch.Tensor:
    """Fold the key and value projections around the one query, so no token is projected."""
    (batch, width), heads = first.shape, attention.n_heads
    query = attention.q_lin(first).view(batch, heads, -1)
    # The keys' bias adds the same to every score, which the softmax ignores.
    probes = torch.einsum("bhe,hew->bhw", query, attention.k_lin.weight.view(heads, -1, width))
    means = [
        (probe @ hidden.mT / query.shape[-1] ** 0.5).softmax(-1) @ hidden
        for probe, hidden in zip(probes.split(list(map(len, runs))), runs, strict=True)
    ]
    values = attention.v_lin.weight.view(heads, -1, width)
    mixed = torch.einsum("bhw,hew->bhe", torch.cat(means), values).reshape(batch, width)
    return attention.out_lin(mixed + attention.v_lin.bias)
