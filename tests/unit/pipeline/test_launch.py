import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from textfocus.experiments.base import analysis_of
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.pipeline import LIBRARY, fork_server
from textfocus.ranking.arm_catalogue import shard_ranges

LIGHT_STEPS = ("fetch_data", "fetch_model", "mosaics", "rank", "conclusion", "migrate")


@pytest.mark.parametrize(
    ("count", "finished", "expected"),
    [
        (25, [], [(0, 10), (10, 20), (20, 25)]),
        (25, ["0-4"], [(0, 4), (4, 10), (10, 20), (20, 25)]),
        (10, ["0-4", "0-10"], [(0, 10)]),
        (3, ["0-4"], [(0, 3)]),
        (20, ["0-15", "3-3"], [(0, 10), (10, 20)]),
    ],
)
def test_shards_keep_what_is_finished(tmp_path, count, finished, expected):
    for name in finished:
        (tmp_path / f"{name}.parquet").touch()
    assert [(r.start, r.stop) for r in shard_ranges(count, 10, tmp_path)] == expected


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        (["pipeline.handlers", "pipeline.environment", "experiments.phrases", "cli"], "numpy"),
        (
            [f"pipeline.steps.{name}" for name in LIGHT_STEPS]
            + [analysis_of(name).__name__.removeprefix("textfocus.") for name in EXPERIMENTS],
            "torch",
        ),
    ],
)
def test_light_code_stays_light(modules, heavy):
    imports = "".join(f"import textfocus.{module}; " for module in modules)
    code = f"{imports}import sys; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=LIBRARY.parent).returncode == 0


def test_a_job_loads_its_environments_cpp_runtime_before_any_step(tmp_path, monkeypatch):
    monkeypatch.delenv(fork_server.FOLDER, raising=False)  # which `preloaded` sets
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if not runtime.exists():
        pytest.skip("only a conda environment on Linux has its own")
    (tmp_path / "lib").mkdir()
    shutil.copy(runtime, tmp_path / "lib")
    code = (
        "import sys; from textfocus.pipeline import launch; sys.prefix = sys.argv.pop(); "
        "launch._load_library = lambda: sys.exit(open('/proc/self/maps').read()); launch.main()"
    )
    command = [sys.executable, "-c", code, tmp_path / "log", "1", "1", tmp_path]
    done = subprocess.run(command, cwd=LIBRARY.parent, input="", capture_output=True, text=True)
    assert str(tmp_path / "lib" / runtime.name) in done.stderr
