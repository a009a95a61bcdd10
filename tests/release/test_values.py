"""The working tree computes what the release computed."""

import subprocess
import sys

import pytest

from release import cases
from release.fixtures import CONTROLS, differences, read_values, unpack

FROZEN_VALUES = [(stage, name) for stage in cases.STAGES for name in read_values(stage)]
# shap compiles its Partition explainer on first use.
SLOW = {("attributions", "partition_shap")}


@pytest.mark.parametrize(
    ("stage", "name"),
    [pytest.param(*key, marks=[pytest.mark.slow] * (key in SLOW)) for key in FROZEN_VALUES],
)
def test_values_are_the_frozen_ones(stage, name):
    found = cases.STAGES[stage][name]()
    assert list(differences(found, read_values(stage)[name]["values"])) == []


@pytest.mark.slow
def test_a_new_run_gives_the_controls_and_the_leaderboard_of_the_release(tmp_path, preloaded):
    old = (unpack(tmp_path) / "out").rename(tmp_path / "old")
    path = str(cases.INPUTS.parents[2] / "workflow")
    command = [sys.executable, "-m", "textfocus", *cases.RUN_ARGUMENTS]
    subprocess.run(command, cwd=tmp_path, env=preloaded | {"PYTHONPATH": path}, check=True)
    for name in CONTROLS:
        found = cases.control_values(tmp_path / "out", name)
        assert list(differences(found, read_values("controls")[name]["values"])) == []
    boards = [cases.leaderboard(folder) for folder in (tmp_path / "out", old)]
    assert list(differences(*boards)) == []


@pytest.mark.parametrize(
    "moved",
    [
        {"values": [[1.0, -0.51]], "calls": [3]},
        {"values": [[1.0, float("nan")]], "calls": [3]},
        {"values": [[1.0, None]], "calls": [3]},
        {"values": [[1.0]], "calls": [3]},
        {"values": [[1.0, -0.5]], "calls": [4]},
        {"values": [[1.0, -0.5]]},
    ],
)
def test_the_comparison_allows_only_rounding_and_new_keys(moved):
    frozen = {"values": [[1.0, -0.5]], "calls": [3]}
    assert not list(differences({"values": [[1.00001, -0.5]], "calls": [3], "new": 1}, frozen))
    assert len(list(differences(moved, frozen))) == 1
