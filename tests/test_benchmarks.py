"""The benchmarks use private names, so a rename would break them unnoticed. Nothing is timed."""

from importlib import import_module
from pathlib import Path

import pytest

import textfocus
from textfocus.data import BUNDLED_SAMPLE

SCRIPTS = sorted(Path(__file__).parents[1].glob("benchmarks/*.py"))
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mosaics(tiny_classifier):
    return textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 1)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_each_imports_and_says_what_it_does(script):
    assert import_module(script.stem).__doc__


def test_both_sides_of_the_lime_race_compute_the_same(tiny_classifier, mosaics):
    [row] = import_module("lime_speed").race(tiny_classifier, mosaics)
    assert row["difference"] < 1e-4


def test_both_sides_of_the_integration_race_near_the_reference(tiny_classifier, mosaics, tmp_path):
    [row] = import_module("ig_speed").race(tiny_classifier, mosaics, tmp_path, judged=1)
    assert max(row["our_l2"], row["peer_l2"]) < 0.05
