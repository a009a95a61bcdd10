"""Load a task's classifier in a job, and note what the job ran on."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from textfocus.core.files import read_json
from textfocus.models.classifier import Classifier
from textfocus.models.gpus import claim_device
from textfocus.models.loading import describe_device
from textfocus.pipeline.config import Hardware

_PACKAGES = ("torch", "transformers", "captum", "shap", "scikit-learn", "numpy", "polars")


def load_classifier(model: Path, hardware: Hardware, threads: int) -> Classifier:
    torch.set_num_threads(threads)
    card = read_json(model)
    return Classifier.load(
        card["source"],
        revision=card.get("commit"),
        trust_remote_code=card["trust_remote_code"],
        device=claim_device(hardware.device),
        batch_tokens=hardware.batch_tokens,
    )


def runtime_notes(classifier: Classifier) -> dict[str, Any]:
    packages = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    return {"device": describe_device(classifier.device), "packages": packages}
