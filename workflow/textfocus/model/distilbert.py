"""A shortcut for DistilBERT, whose head reads only the first position of the last layer."""

from typing import Any

import torch


def pooled_logits(model: Any, embeddings: torch.Tensor) -> torch.Tensor:
    """The stock model's logits for unpadded input, with about a sixth less work."""
    *layers, last = model.distilbert.transformer.layer
    hidden = model.distilbert.embeddings(input_ids=None, inputs_embeds=embeddings)
    for layer in layers:
        hidden = layer(hidden)
    pooled = last.sa_layer_norm(hidden[:, 0] + _attend_from_first(last.attention, hidden))
    pooled = last.output_layer_norm(pooled + last.ffn(pooled[:, None])[:, 0])
    return model.classifier(torch.relu(model.pre_classifier(pooled)))


def _attend_from_first(attention: Any, hidden: torch.Tensor) -> torch.Tensor:
    """Fold the key and value projections around the one query, so no token is projected."""
    batch, _, width = hidden.shape
    heads = attention.n_heads
    query = attention.q_lin(hidden[:, 0]).view(batch, heads, -1)
    # The keys' bias adds the same to every score, which the softmax ignores.
    probe = torch.einsum("bhe,hew->bhw", query, attention.k_lin.weight.view(heads, -1, width))
    weights = (probe @ hidden.mT / query.shape[-1] ** 0.5).softmax(-1)
    values = attention.v_lin.weight.view(heads, -1, width)
    mixed = torch.einsum("bhw,hew->bhe", weights @ hidden, values).reshape(batch, width)
    return attention.out_lin(mixed + attention.v_lin.bias)
