"""Load a trained classifier, a generative model or a LoRA adapter, and refuse anything else."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.utils import logging

from textfocus.core.errors import TextFocusError
from textfocus.core.seeds import numpy_seed
from textfocus.data.hub import locate_model

_NO_LIMIT = 1_000_000  # tokens, for a model without absolute positions
_LIMIT_KEYS = ("max_position_embeddings", "max_seq_len")
_LAST_LAYER = re.compile(r"\.(classifier|score|classification_head)(\.out_proj)?\.weight$")


@torch.inference_mode(False)
def load_pretrained(folder: Path, name: str, trust_remote_code: bool) -> tuple[Any, Any]:
    """The classifier and its tokenizer. `name` is what the user calls it."""
    load = _load_adapter if (folder / "adapter_config.json").exists() else _load
    model, tokenizer, missing = load(folder, name, trust_remote_code)
    if missing:
        raise TextFocusError(
            f"{name!r} has no trained weights for {missing[0]}, so its predictions would be "
            "random. Use a model that is fine-tuned for classification."
        )
    return model, tokenizer


@torch.inference_mode(False)
def load_generative(folder: Path, name: str, trust_remote_code: bool) -> tuple[Any, Any]:
    """The model in its own precision, and its tokenizer. A LoRA adapter is merged into its base."""
    trust = {"trust_remote_code": trust_remote_code}
    if (folder / "adapter_config.json").exists():
        peft = _peft(name)
        with _loading(name, trust_remote_code, "generative model"):
            adapter = peft.PeftConfig.from_pretrained(str(folder))
            base = locate_model(
                str(adapter.base_model_name_or_path), adapter.revision, trust_remote_code
            )
            model, tokenizer = load_generative(base.folder, name, trust_remote_code)
            if (folder / "tokenizer_config.json").exists():
                tokenizer = AutoTokenizer.from_pretrained(folder, **trust)
            return peft.PeftModel.from_pretrained(model, str(folder)).merge_and_unload(), tokenizer
    with _loading(name, trust_remote_code, "generative model"):
        has_encoder = AutoConfig.from_pretrained(folder, **trust).is_encoder_decoder
        kind = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
        model, loading = kind.from_pretrained(
            folder, dtype="auto", output_loading_info=True, use_kernels=False, **trust
        )
        tokenizer = _checked_tokenizer(AutoTokenizer.from_pretrained(folder, **trust), name)
    if missing := sorted(loading["missing_keys"]):
        raise TextFocusError(
            f"{name!r} has no trained weights for {missing[0]}. Use a whole model."
        )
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
    folder: Path, name: str, trust_remote_code: bool, tokenizer_in: Path | None = None, **head: Any
) -> tuple[Any, Any, list[str]]:
    """The model, its tokenizer, and the weights that the folder lacks."""
    trust = {"trust_remote_code": trust_remote_code}
    with _loading(name, trust_remote_code):
        model, loading = AutoModelForSequenceClassification.from_pretrained(
            folder,
            output_loading_info=True,
            use_kernels=False,  # on CUDA it would download and run code from the hub
            **trust,
            **head,
        )
        tokenizer = AutoTokenizer.from_pretrained(tokenizer_in or folder, **trust)
    return model, _checked_tokenizer(tokenizer, name), sorted(loading["missing_keys"])


def _checked_tokenizer(tokenizer: Any, name: str) -> Any:
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise TextFocusError(f"{name!r} has no tokenizer files. Save the tokenizer beside it.")
    return tokenizer


def _peft(name: str) -> Any:
    if find_spec("peft") is None:
        raise TextFocusError(f"{name!r} is a LoRA adapter, which needs PEFT. Run: pip install peft")
    return import_module("peft")


def _load_adapter(folder: Path, name: str, trust_remote_code: bool) -> tuple[Any, Any, list[str]]:
    """The same for a PEFT adapter on its base model, whose head it usually replaces."""
    peft = _peft(name)
    with _loading(name, trust_remote_code):
        adapter = peft.PeftConfig.from_pretrained(str(folder))
        weights = peft.load_peft_weights(str(folder), "cpu")
        base = locate_model(
            str(adapter.base_model_name_or_path), adapter.revision, trust_remote_code
        )
        configured = folder if (folder / "config.json").exists() else base.folder
        config = AutoConfig.from_pretrained(configured, trust_remote_code=trust_remote_code)
    # An adapter does not record its classes, so their number comes from its last layer.
    rows = [len(matrix) for key, matrix in weights.items() if _LAST_LAYER.search(key)]
    if rows and rows[0] != config.num_labels:
        config.num_labels = rows[0]
    own_tokenizer = folder if (folder / "tokenizer_config.json").exists() else None
    head = {"config": config, "ignore_mismatched_sizes": bool(rows)}
    model, tokenizer, missing = _load(base.folder, name, trust_remote_code, own_tokenizer, **head)
    with _loading(name, trust_remote_code):
        model = peft.PeftModel.from_pretrained(model, str(folder))
    return model, tokenizer, [key for key in missing if f"base_model.model.{key}" not in weights]


@contextmanager
def quiet() -> Iterator[None]:
    """Silences transformers for the while."""
    verbosity, shows_progress = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_progress:
            logging.enable_progress_bar()


@contextmanager
def _loading(
    name: str, trust_remote_code: bool, kind: str = "sequence classifier"
) -> Iterator[None]:
    """Turns transformers' errors into ours."""
    try:
        with quiet():
            yield
    except TextFocusError:
        raise
    except Exception as error:  # each weight format has errors of its own
        if not trust_remote_code and "trust_remote_code" in str(error):
            raise TextFocusError(
                f"{name!r} brings Python code of its own. If you trust it, allow it to run with "
                "--trust-remote-code (trust_remote_code, in a config or in Classifier.load)."
            ) from None
        cause = str(error).strip().partition("\n")[0]
        raise TextFocusError(
            f"cannot load {name!r} as a {kind}: {cause} "
            "Give a folder that holds the model and its tokenizer, as save_pretrained writes them."
        ) from error


def check_parts(model: Any, tokenizer: Any) -> None:
    """Refuse what is not a sequence classifier and a tokenizer, in that order."""
    if not hasattr(model, "get_input_embeddings") or not hasattr(tokenizer, "is_fast"):
        raise TextFocusError(
            f"give a transformers model and its tokenizer, not a {type(model).__name__} and a "
            f"{type(tokenizer).__name__}. For a hub id or a folder, use Classifier.load."
        )
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model
    kind = type(inner)
    if kind.__module__.startswith("transformers.") and "Classification" not in kind.__name__:
        raise TextFocusError(
            f"{kind.__name__} has no classification head. Load a fine-tuned model with "
            "AutoModelForSequenceClassification."
        )


@torch.inference_mode(False)
def borrowed(model: Any) -> Any:
    """A copy that can be frozen and converted, and that shares the weights' memory until then."""
    shared = {
        id(weights): torch.nn.Parameter(weights.detach(), requires_grad=False)
        for weights in model.parameters()
        if type(weights) is torch.nn.Parameter and not weights.is_inference()
    }
    return deepcopy(model, shared)


@torch.inference_mode(False)
def fresh_copy(model: Any, seed: int) -> Any:
    """The same architecture, with every weight newly initialised."""
    with numpy_seed(seed), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would reseed every GPU too
        return type(model)(deepcopy(model.config))


def max_tokens(model: Any, tokenizer: Any) -> int:
    config = model.config.get_text_config()
    positions = next(filter(None, (getattr(config, key, None) for key in _LIMIT_KEYS)), 0)
    base = (model.get_base_model() if hasattr(model, "get_base_model") else model).base_model
    table = getattr(getattr(base, "embeddings", None), "position_embeddings", None)
    # RoBERTa's positions start after its padding index.
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    return min(positions if positions > 0 else _NO_LIMIT, tokenizer.model_max_length)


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
