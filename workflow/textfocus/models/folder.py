"""What the files in a model's folder say of it, without loading it. This imports no torch."""

import json
import os
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.data.module_folders import module_folders

_ADAPTER_HEADS = {
    "SEQ_CLS": "PeftModelForSequenceClassification",
    "CAUSAL_LM": "PeftModelForCausalLM",
    "SEQ_2_SEQ_LM": "PeftModelForConditionalGeneration",
    "TOKEN_CLS": "PeftModelForTokenClassification",
    "QUESTION_ANS": "PeftModelForQuestionAnswering",
}


def architectures_in(folder: Path) -> list[str]:
    """The names of the classes that saved this model or adapter, as far as its files tell."""
    if adapter := _read(folder / "adapter_config.json"):
        saved_from = (adapter.get("auto_mapping") or {}).get("base_model_class")
        return list(filter(None, [_ADAPTER_HEADS.get(str(adapter.get("task_type"))), saved_from]))
    return _read(folder / "config.json").get("architectures") or []


def family_of(folder: Path) -> str | None:
    """transformers' name for the kind of network, such as `bert`. None for an adapter."""
    return _read(folder / "config.json").get("model_type")


def is_embedding_model(folder: Path) -> bool:
    """Whether sentence-transformers saved it as one, with its pooling."""
    saved_as = _read(folder / "config_sentence_transformers.json").get("model_type")
    return (folder / "modules.json").is_file() and saved_as in (None, "SentenceTransformer")


def base_of_adapter(folder: Path, mirror: str | None = None) -> tuple[str, str | None] | None:
    """The id or folder of an adapter's base model, and its revision. None for a whole model.

    PEFT notes a local base as it was typed in training. So a relative path is tried from the
    working directory, then in the mirror, and then from each folder above the adapter's.
    """
    if not (adapter := _read(folder / "adapter_config.json")):
        return None
    if not (source := adapter.get("base_model_name_or_path")):
        raise TextFocusError(
            f"the adapter in {folder} names no base model. Set `base_model_name_or_path` in its "
            "adapter_config.json."
        )
    is_from_hub = folder.parent.name == "snapshots"
    above = [] if is_from_hub else list(folder.resolve().parents)
    # Results record the path, so it is absolute only if the user's is.
    above = above if folder.is_absolute() else [Path(os.path.relpath(one)) for one in above]
    roots = [Path(), Path(mirror or "."), *above]
    local = (root / source for root in roots if (root / source / "config.json").is_file())
    return str(next(local, source)), adapter.get("revision")


def files_of_checkpoint(folder: Path) -> list[Path]:
    """The files that loading this model may read: those in its folder, and some in subfolders.

    Other subfolders, such as a trainer's checkpoints or a run's results, are no part of the model.
    """
    files = [*folder.glob("[!.]*"), *folder.glob("additional_chat_templates/*"), *_weights(folder)]
    files += [file for name in module_folders(folder) for file in (folder / name).rglob("[!.]*")]
    if any("auto_map" in _read(config) for config in folder.glob("*config.json")):
        files += folder.glob("[!.]*/**/*.py")
    return sorted({file for file in files if file.is_file()})


def float32_bytes(folder: Path) -> int:
    """About the memory that this folder's weights take once loaded, which is in float32."""
    config = _read(folder / "config.json")
    is_half = str(config.get("dtype") or config.get("torch_dtype")).endswith("16")
    stored = sum(file.stat().st_size for file in _weights(folder) if file.is_file())
    # A quantised model stays as it is stored.
    return stored * (2 if is_half and "quantization_config" not in config else 1)


def _weights(folder: Path) -> list[Path]:
    """The files of the first format that the folder has, in transformers' order of preference."""
    named = _read(folder / "config.json").get("transformers_weights")
    whole = ["model.safetensors", "pytorch_model.bin"]
    for name in filter(None, ["adapter_model.safetensors", "adapter_model.bin", named, *whole]):
        if (folder / name).is_file() and not name.endswith(".index.json"):
            return [folder / name]
        if index := _read(folder / f"{name.removesuffix('.index.json')}.index.json"):
            return [folder / shard for shard in sorted(set(index.get("weight_map", {}).values()))]
    return []


def _read(config: Path) -> dict[str, Any]:
    """Empty for a file that cannot be read, since loading the model will name the cause."""
    try:
        return dict(json.loads(config.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
