import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from textfocus.pipeline.planning.shards import shard_ranges
from textfocus.pipeline.planning.sources import LIBRARY, source_files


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


def sources(*modules):
    return {path.relative_to(LIBRARY).as_posix() for path in source_files(*modules)}


def test_a_method_depends_on_what_it_imports_and_on_no_other_method():
    lime = sources("steps.attribute", "methods.lime")
    assert {"methods/lime.py", "model/coalitions.py", "model/distilbert.py"} <= lime
    assert not lime & {"methods/registry.py", "methods/gradients.py", "config.py"}


def test_templates_count_for_the_report_alone():
    assert "report/templates/viewer.js" in sources("steps.report")
    assert not any(path.startswith("report/") for path in sources("steps.explain"))


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("planning.plan planning.explainers cli", "numpy"),
        (
            "steps.fetch_data steps.fetch_model steps.filter steps.mosaics steps.score steps.rank "
            "steps.record steps.report steps.runtime steps.summarise_phrases "
            "steps.studies steps.stability steps.variance steps.claims "
            "steps.controls steps.verdict steps.trust",
            "torch",
        ),
    ],
)
def test_light_code_stays_light(modules, heavy):
    imports = "".join(f"import textfocus.{module}; " for module in modules.split())
    code = f"{imports}import sys; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=LIBRARY.parent).returncode == 0


def test_a_job_loads_its_environments_cpp_runtime_before_any_step(tmp_path):
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if not runtime.exists():
        pytest.skip("only a conda environment on Linux has its own")
    (tmp_path / "lib").mkdir()
    shutil.copy(runtime, tmp_path / "lib")
    code = (
        "import sys; from textfocus.pipeline.steps import launch; sys.prefix = sys.argv.pop(); "
        "launch.main(); print(open('/proc/self/maps').read())"
    )
    command = [sys.executable, "-c", code, "no.step", "--log", tmp_path / "log", tmp_path]
    subprocess.run(command, cwd=LIBRARY.parent, check=True)
    assert str(tmp_path / "lib" / runtime.name) in (tmp_path / "log").read_text()
