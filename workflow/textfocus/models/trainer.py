"""Fine-tune a pretrained model into a classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import get_linear_schedule_with_warmup

from textfocus.core.progress import with_progress
from textfocus.models.checkpoints import Checkpoint, max_tokens

_WARM_UP_SHARE = 0.1
# Texts of like length share a batch, which halves the time spent on padding. Sorting only within
# runs of this many batches keeps the batches varied.
_BATCHES_SORTED_TOGETHER = 20


def new_classifier(
    folder: Path, name: str, classes: Sequence[str], seed: int, trust_remote_code: bool = False
) -> tuple[Any, Any]:
    """The pretrained model under a seeded, untrained head, and its tokenizer."""
    torch.manual_seed(seed)
    model, tokenizer = Checkpoint(name, folder, trust_remote_code).load_with_new_head(classes)
    if model.config.pad_token_id is None:
        model.config.pad_token_id = tokenizer.eos_token_id
    return model.float(), tokenizer


def train(
    model: Any,
    tokenizer: Any,
    texts: Sequence[str],
    labels: Sequence[int],
    *,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    seed: int,
) -> None:
    """AdamW, with a rate that rises and then falls linearly. Long texts are cut for training."""
    torch.manual_seed(seed)
    limit = max_tokens(model, tokenizer)
    encoded = tokenizer(list(texts), truncation=True, max_length=limit, split_special_tokens=True)
    sequences = list(map(torch.tensor, encoded["input_ids"]))
    batches = [batch for _ in range(epochs) for batch in _batches(sequences, batch_size)]
    optimiser = torch.optim.AdamW(model.train().parameters(), learning_rate, fused=True)
    warm_up = int(_WARM_UP_SHARE * len(batches))
    schedule = get_linear_schedule_with_warmup(optimiser, warm_up, len(batches))
    padding = model.config.pad_token_id
    for batch in with_progress(batches, len(batches), "fine-tuning, batches"):
        ids = torch.nn.utils.rnn.pad_sequence([sequences[i] for i in batch], True, padding)
        ids, wanted = ids.to(model.device), torch.tensor([labels[i] for i in batch])
        model(ids, attention_mask=ids != padding, labels=wanted.to(model.device)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()


def _batches(sequences: Sequence[torch.Tensor], size: int) -> list[list[int]]:
    batches = []
    for run in torch.randperm(len(sequences)).split(size * _BATCHES_SORTED_TOGETHER):
        by_length = sorted(run.tolist(), key=lambda index: len(sequences[index]))
        batches += [by_length[start : start + size] for start in range(0, len(by_length), size)]
    return [batches[index] for index in torch.randperm(len(batches)).tolist()]
