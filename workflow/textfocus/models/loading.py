"""Read a model's folder, and refuse what is not a trained single-label classifier."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from textfocus.core.errors import TextFocusError


def load_pretrained(folder: Path, name: str, trust_remote_code: bool) -> tuple[Any, Any]:
    model, tokenizer, missing = _load(folder, name, trust_remote_code)
    if missing:
        raise TextFocusError(
            f"{name!r} has no trained weights for {missing[0]}, so its predictions would be "
            "random. Use a model that is fine-tuned for classification."
        )
    _check_single_label(model.config, name)
    return model, tokenizer


def load_untrained(
    folder: Path, name: str, classes: Sequence[str], trust_remote_code: bool
) -> tuple[Any, Any]:
    model, tokenizer, _ = _load(
        folder,
        name,
        trust_remote_code,
        id2label=dict(enumerate(classes)),
        label2id={label: index for index, label in enumerate(classes)},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
    )
    return model, tokenizer


def _load(
    folder: Path, name: str, trust_remote_code: bool, **head: Any
) -> tuple[Any, Any, list[str]]:
    """The model, its tokenizer, and the weights that the folder lacks."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        model, loading = AutoModelForSequenceClassification.from_pretrained(
            folder, output_loading_info=True, trust_remote_code=trust_remote_code, **head
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    except Exception as error:  # each weight format has errors of its own
        if not trust_remote_code and "trust_remote_code" in str(error):
            raise TextFocusError(
                f"{name!r} brings Python code of its own. If you trust it, allow it to run with "
                "--trust-remote-code (config key trust_remote_code)."
            ) from None
        cause = str(error).strip().partition("\n")[0]
        raise TextFocusError(
            f"cannot load {name!r} as a sequence classifier: {cause} "
            "Give a folder that holds the model and its tokenizer, as save_pretrained writes them."
        ) from error
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise TextFocusError(f"{name!r} has no tokenizer files. Save the tokenizer beside it.")
    return model, tokenizer, sorted(loading["missing_keys"])


def fresh_copy(model: Any, seed: int) -> Any:
    """The same architecture, with every weight newly initialised."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return type(model)(deepcopy(model.config))


def _check_single_label(config: Any, name: str) -> None:
    if config.problem_type == "multi_label_classification":
        kind = "multi-label"
    elif config.problem_type == "regression" or config.num_labels < 2:
        kind = "regression"
    else:
        return
    raise TextFocusError(
        f"{name!r} has a {kind} head, but a mosaic needs one class for each text. "
        "Use a single-label classifier."
    )


def max_tokens(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or tokenizer.model_max_length
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's positions start after its padding index.
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    return min(positions, tokenizer.model_max_length)


def choose_device(name: str) -> torch.device:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
    if not available.get(name.partition(":")[0]):
        raise TextFocusError(
            f"torch finds no {name!r} device here. Use `device: auto`, and for CUDA under conda "
            "also `environment: gpu`."
        )
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"cpu, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type
