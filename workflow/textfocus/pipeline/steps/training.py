"""Train a model in a job, and keep it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textfocus.core.files import cannot_write
from textfocus.models.classifier import Classifier
from textfocus.models.gpus import claim_device
from textfocus.models.training import train
from textfocus.pipeline.config import Hardware


def train_and_save(
    parts: tuple[Any, Any],
    rows: Sequence[tuple[str, int]],
    hardware: Hardware,
    folder: Path,
    **recipe: Any,
) -> Classifier:
    """`parts` are the model and its tokenizer, and `recipe` goes to `train`."""
    (model, tokenizer), device = parts, claim_device(hardware.device)
    texts, labels = zip(*rows, strict=True)
    train(model.to(device), tokenizer, texts, labels, **recipe)
    try:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    except Exception as error:  # safetensors and tokenizers each have errors of their own
        raise cannot_write(folder, error) from error
    return Classifier(model, tokenizer, device=device, batch_tokens=hardware.batch_tokens)
