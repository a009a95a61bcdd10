"""What a model's files say of it."""

import json
from pathlib import Path

import pytest

from textfocus.models.folder import base_of_adapter, files_of_checkpoint, float32_bytes
from tiny_models import random_model


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def test_a_models_files_are_those_that_loading_may_read(tmp_path):
    read = {
        "config.json": {"auto_map": {"AutoModel": "mine.Model"}},
        "model.safetensors.index.json": {"weight_map": {"w": "shards/1.safetensors"}},
        "shards/1.safetensors": 0,
        "additional_chat_templates/tools.jinja": 0,
        "layers/attention/rotary.py": 0,
    }
    others = ["checkpoint-500/model.safetensors", "results/tasks/a/model.json", ".git/a.py"]
    write(tmp_path, read | dict.fromkeys(others, 0))
    assert files_of_checkpoint(tmp_path) == sorted(tmp_path / name for name in read)


@pytest.mark.parametrize("precision", ["float", "bfloat16"])
@pytest.mark.parametrize("shard_size", ["1GB", "40KB"])
def test_the_size_is_that_of_the_loaded_weights(tmp_path, precision, shard_size):
    model, _ = random_model("bert")
    getattr(model, precision)().save_pretrained(tmp_path, max_shard_size=shard_size)
    (tmp_path / "consolidated.safetensors").write_bytes(bytes(100_000))
    assert float32_bytes(tmp_path) == pytest.approx(4 * model.num_parameters(), rel=0.06)


def test_a_relative_base_is_found_from_another_working_directory(tmp_path, monkeypatch):
    adapter = {"base_model_name_or_path": "./base"}
    write(tmp_path, {"out/checkpoint-5/adapter_config.json": adapter, "base/config.json": {}})
    assert base_of_adapter(tmp_path / "out/checkpoint-5") == (str(tmp_path / "base"), None)
    assert base_of_adapter(tmp_path / "base") is None
    monkeypatch.chdir(tmp_path / "out")
    assert base_of_adapter(Path("checkpoint-5")) == ("../base", None)
