"""A new kind of task needs no change to the package, and works in all three verbs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import textfocus

WORDS = [first + second + "n" for first in "bcdfghjklmprstvz" for second in "aeiou"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each page has two to four of its query's words, among others."""
    random, rows = np.random.default_rng(0), []
    for number in range(120):
        words = random.choice(WORDS, 12, replace=False)
        page = random.permutation([*words[: 2 + number % 3], *words[4:]])
        rows.append({"text": " ".join(words[:4]), "pair": " ".join(page)})
    pl.DataFrame(rows).write_csv(tmp_path / "searches.csv")
    shutil.copy(Path(__file__).with_name("toy_search.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("toy_search", None)


def command(verb, *more):
    given = ["--model", "toy_search:model", "--data", "searches.csv", "--pair-column", "pair"]
    done = subprocess.run(
        [sys.executable, "-m", "textfocus", verb, *given, "--out", "out", *more],
        env={"PYTHONPATH": str(Path(textfocus.__file__).parents[1]), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_explain(folder):
    from toy_search import model

    found = textfocus.explain(model, ("red fox", "a red red hen"))
    assert (found.method, found.output) == ("occlusion", 2)
    assert [word.value for word in found.levels[0]] == [2, 0, 0, 1, 1, 0]


def test_recommend(folder):
    from toy_search import model

    found = textfocus.recommend(model, pl.read_csv("searches.csv"), mosaics=30)
    board = found.leaderboard.rows_by_key("method", named=True, unique=True)
    assert found.method == "occlusion"
    assert board["random"]["textfocus"] == pytest.approx(1 / 4, abs=0.06)
    assert board["occlusion"]["word_test"] == pytest.approx(1)


@pytest.mark.slow
def test_run_and_audit(folder):
    assert "Use Occlusion" in command("run", "--mosaics", "30")
    [verdict] = json.loads(Path("out/verdict.json").read_text())["tasks"].values()
    assert verdict["best"]["variant"] == "occlusion"
    assert pl.read_parquet(next(folder.glob("out/mosaics/*/main/*")))["rows"].list.len()[0] == 4
    assert "4 pages joined into one input" in Path("out/report.html").read_text()

    command("audit")
    predictions = pl.read_csv("out/tables/predictions.csv")
    assert predictions["predicted"].to_list() == ["low", "high", "high"] * 40
