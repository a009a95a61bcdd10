"""Tell a model that writes text from a classifier, by its files alone. This imports no torch."""

import json
from pathlib import Path

_GENERATIVE_ARCHITECTURES = ("ForCausalLM", "ForConditionalGeneration", "LMHeadModel")
_GENERATIVE_ADAPTERS = ("CAUSAL_LM", "SEQ_2_SEQ_LM")


def writes_text(folder: Path) -> bool:
    """False for a folder that cannot be read, since loading it will name the cause."""
    adapter = folder / "adapter_config.json"
    try:
        config = json.loads((adapter if adapter.exists() else folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return False
    architectures = config.get("architectures") or []
    return config.get("task_type") in _GENERATIVE_ADAPTERS or any(
        name.endswith(_GENERATIVE_ARCHITECTURES) for name in architectures
    )
