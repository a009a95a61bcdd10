import pytest

from textfocus.core.files import write_json
from textfocus.pipeline.config import load_config
from textfocus.pipeline.environment import JobEnvironment
from textfocus.pipeline.run_state import RunState
from textfocus.pipeline.sources import Sources
from textfocus.tasks.settings import DataSource

COMMIT = "0" * 40


def test_memory_follows_the_models_size_and_doubles_with_each_retry(tmp_path):
    (state := RunState(tmp_path)).allow_retries(1)
    environment = JobEnvironment(load_config({"environment": "gpu"}), state, None)
    resources, file = environment.model_resources(6000, 120), tmp_path / "model.json"

    def asked(size, attempt=1):
        write_json(file, {"bytes": size})
        memory = resources["mem_mb"](None, {"model": str(file)}, attempt)
        return memory, resources["gpu"](None, attempt)

    assert [asked(268e6), asked(268e6, attempt=2)] == [(6000, 1), (12000, 1)]
    assert 28_000 * 1.5 < asked(7e9 * 4)[0] < 28_000 * 2
    assert asked(7e9 * 4, attempt=3) == (1000, 0)  # which only gives the method up


@pytest.mark.parametrize(
    ("model", "revision", "may_change"),
    [
        ("org/model", None, True),
        ("org/model", "main", True),
        ("org/model", COMMIT, False),
        ("whole", None, False),
        ("adapter", None, True),
        ("mine.py:score", None, False),  # whose behaviour is probed in its place
    ],
)
def test_only_what_no_file_vouches_for_is_fetched_again(tmp_path, model, revision, may_change):
    for name in ("whole", "adapter"):
        (tmp_path / name).mkdir()
    (tmp_path / "adapter/adapter_config.json").write_text('{"base_model_name_or_path": "whole"}')
    task = {"model": model, "revision": revision, "data": {"bundled": True}}
    config = load_config({"relative_to": str(tmp_path), "tasks": {"one": task}})
    sources = Sources(config)
    assert sources.model_may_change(config.tasks["one"]) == may_change
    assert sources.data_may_change(DataSource(dataset="org/data", revision=revision)) == (
        revision != COMMIT
    )
