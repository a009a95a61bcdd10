"""BERT's family under common names, and its fast path: a head that reads only the first position.

DistilBERT, BERT, RoBERTa, XLM-R and ELECTRA differ in their parts' names, and little else.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import LayerNorm, Linear, functional

from textfocus.models.products import project


class Layer(NamedTuple):
    query: Linear
    key: Linear
    value: Linear
    attention_out: Linear
    up: Linear
    down: Linear
    attention_norm: LayerNorm
    output_norm: LayerNorm


_DISTILBERT_LAYER = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
    *("ffn.lin1", "ffn.lin2", "sa_layer_norm", "output_layer_norm"),
)
_BERT_LAYER = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
    *("attention.output.LayerNorm", "output.LayerNorm"),
)
# From the model and the last layer's first position, as sequences × 1 × width, to the logits.
_HEADS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "DistilBert": lambda model, first: model.classifier(model.pre_classifier(first[:, 0]).relu()),
    "Bert": lambda model, first: model.classifier(model.bert.pooler(first)),
    **dict.fromkeys(("Roberta", "XLMRoberta", "Electra"), lambda model, x: model.classifier(x)),
}


class Encoder:
    def __init__(self, model: Any, family: str):
        base, self._model, self._head = model.base_model, model, _HEADS[family]
        if family == "DistilBert":
            self.layers = [Layer(*_DISTILBERT_LAYER(layer)) for layer in base.transformer.layer]
        else:
            self.layers = [Layer(*_BERT_LAYER(layer)) for layer in base.encoder.layer]
        self.block, self.heads = base.embeddings, model.config.num_attention_heads
        # ELECTRA's embeddings may be narrower than its layers.
        self.widening: Linear | None = getattr(base, "embeddings_project", None)

    @classmethod
    def of(cls, model: Any) -> "Encoder | None":
        """The model's parts, or None if it has no fast path.

        The fast paths read the layers' weights, so a layer with an adapter rules them out.
        """
        family, config = (
            type(model).__name__.removesuffix("ForSequenceClassification"),
            model.config,
        )
        activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
        if family not in _HEADS or activation != "gelu" or config.num_hidden_layers < 2:
            return None
        try:
            encoder = cls(model, family)
        except AttributeError:  # its parts were renamed or replaced
            return None
        parts = [part for layer in encoder.layers for part in layer]
        return encoder if all(type(part) in (Linear, LayerNorm) for part in parts) else None

    def embed(self, embeddings: Tensor, types: Tensor | None) -> Tensor:
        """The first layer's input, from sequences × tokens × width of word embeddings."""
        given = {} if types is None else {"token_type_ids": types}
        hidden = self.block(input_ids=None, inputs_embeds=embeddings, **given)
        return self.widening(hidden) if self.widening else hidden

    def logits(self, embeddings: Tensor, types: Tensor | None, mask: Tensor | None) -> Tensor:
        """The stock model's logits, with most of the last layer's work left out.

        `mask` is sequences × tokens, and False for the padding on the right.
        """
        hidden = self.embed(embeddings, types)
        for layer in self.layers[:-1]:
            query, key, value = (
                project(linear, hidden).unflatten(-1, (self.heads, -1)).transpose(1, 2)
                for linear in (layer.query, layer.key, layer.value)
            )
            visible = None if mask is None else mask[:, None, None]
            mixed = functional.scaled_dot_product_attention(query, key, value, visible)
            hidden = after_attention(layer, hidden, mixed.transpose(1, 2).flatten(2))
        return self.last_layer_and_head([hidden], mask)

    def last_layer_and_head(self, runs: Sequence[Tensor], mask: Tensor | None = None) -> Tensor:
        """Each of `runs` is sequences × tokens × width. A `mask` is for a single run.

        The keys' and values' projections are folded around the one query, so no token is projected.
        Their biases stay, though a softmax cancels them, so that DeepLIFT's values are the same.
        """
        layer, first = self.layers[-1], torch.cat([hidden[:, 0] for hidden in runs])
        by_head = (self.heads, first.shape[1] // self.heads)
        query = layer.query(first).unflatten(1, by_head) / by_head[1] ** 0.5
        probes = torch.einsum("bhe,hew->bhw", query, layer.key.weight.unflatten(0, by_head))
        shifts = (query * layer.key.bias.view(by_head)).sum(-1, keepdim=True)
        counts, means, totals = list(map(len, runs)), [], []
        for probe, shift, hidden in zip(
            probes.split(counts), shifts.split(counts), runs, strict=True
        ):
            scores = probe @ hidden.mT + shift
            scores = scores if mask is None else scores.masked_fill(~mask[:, None], -torch.inf)
            weights = scores.softmax(-1)
            means.append(weights @ hidden)
            totals.append(weights.sum(-1, keepdim=True))
        values = layer.value.weight.unflatten(0, by_head)
        mixed = torch.einsum("bhw,hew->bhe", torch.cat(means), values)
        mixed = mixed + torch.cat(totals) * layer.value.bias.view(by_head)
        return self._head(self._model, after_attention(layer, first, mixed.flatten(1))[:, None])


def after_attention(layer: Layer, hidden: Tensor, mixed: Tensor) -> Tensor:
    """The rest of a layer, from its input `hidden` and the values that attention has `mixed`."""
    hidden = layer.attention_norm(hidden + project(layer.attention_out, mixed))
    inner = functional.gelu(project(layer.up, hidden))
    return layer.output_norm(hidden + project(layer.down, inner))
