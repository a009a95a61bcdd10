"""`textfocus run`, installed outside the checkout."""

import fcntl
import os
import signal
import subprocess
import sys
import sysconfig
import venv
from itertools import takewhile
from pathlib import Path

import polars as pl
import pytest

import textfocus
from textfocus.cli import main
from textfocus.data import BUNDLED_SAMPLE

ROOT = Path(__file__).parents[2]
OUT = "my {own} 'results'"
OWN_METHOD = """
import logging, pathlib, time
import numpy as np

def first_wins(classifier, examples, settings):
    while pathlib.Path(__file__).with_name("wait").exists():
        logging.getLogger("textfocus").info("waiting")
        time.sleep(0.1)
    for example in examples:
        yield np.tile(np.where(example.segments == 0, 1, -1), (len(example.targets), 1))
"""


def install(source, folder):
    """A new environment that holds only textfocus, and borrows its dependencies from this one."""
    venv.create(folder, symlinks=True)
    [packages] = (folder / "lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [folder / "bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--ignore-installed", source], check=True, capture_output=True)
    return folder / "bin/textfocus"


def start(command, model, folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.Popen(
        [command, "run", "--model", model, "--out", OUT, "--mosaics", "5", *arguments],
        cwd=folder,
        env=environment | {"HF_TOKEN": "hf_secret"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def test_from_a_wheel_with_ones_own_methods_and_a_kill(tiny_model, tiny_classifier, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    command = install(next(tmp_path.glob("*.whl")), tmp_path / "env")
    (tmp_path / "a {b} $c.tsv").write_bytes(BUNDLED_SAMPLE.read_bytes())
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    run = [command, tiny_model, tmp_path, "--data", "a {b} $c.tsv"]

    output = finish(start(*run, "--export-mosaics"))
    assert "Labels: negative = negative, positive = positive\nAccuracy: " in output
    with (tmp_path / OUT / "exports/data.parquet").open("rb") as file:
        exported = pl.read_parquet(file)
    exported.with_columns(values=pl.col("token_ids") * 0 + 1).write_parquet(
        tmp_path / "flat.parquet"
    )

    run += ["--methods", "lime,mine:first_wins,flat.parquet"]
    (tmp_path / "wait").touch()
    with start(*run) as killed:
        progress = list(takewhile(lambda line: "waiting" not in line, killed.stdout))
        assert killed.poll() is None
        os.killpg(killed.pid, signal.SIGKILL)
    (tmp_path / "wait").unlink()
    kept = {path: path.stat().st_mtime_ns for path in (tmp_path / OUT).glob("[ap]*/**/*.parquet")}
    output = finish(start(*run))
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert any(line.endswith(" left.\n") for line in progress)
    assert output.endswith(f"Report: {OUT}/report.html\n")

    board = pl.read_csv((tmp_path / OUT / "tables/leaderboard.csv").read_bytes())
    scores = dict(board.filter(control=False).select("variant", "textfocus").rows())
    mosaics = textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 5)
    lime = textfocus.score(textfocus.attribute(tiny_classifier, mosaics, "lime"), mosaics)
    expected = {"flat": 0.5, "first_wins": 0.5, "lime": textfocus.rank(lime)["textfocus"].item()}
    assert scores == pytest.approx(expected, abs=1e-4)
    files = (path for path in (tmp_path / OUT).rglob("*") if path.is_file())
    assert not any(b"hf_secret" in path.read_bytes() for path in files)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_from_a_git_url_with_a_data_sets_id(tiny_model, tmp_path):
    command = install(f"git+{ROOT.as_uri()}", tmp_path / "env")
    (tmp_path / "hub/org/reviews").mkdir(parents=True)
    (tmp_path / "hub/org/reviews/dev.tsv").write_bytes(BUNDLED_SAMPLE.read_bytes())
    run = [command, tiny_model, tmp_path, "--data", "org/reviews", "--mirror", "hub"]
    run += ["--methods", "gradient"]

    swapped = start(*run, "--labels", "negative=1,positive=0")
    *_, last = lines = swapped.communicate()[0].splitlines()
    assert (swapped.returncode, len(lines)) == (1, 2)
    assert last.startswith("error: the model's accuracy is")
    assert "Data: org/reviews/dev.tsv, 200 distinct rows" in finish(start(*run))
    assert (tmp_path / OUT / "report.html").exists()


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        model = [] if "--model" in arguments else ["--model", "."]
        status = main(["run", *model, "--data", str(BUNDLED_SAMPLE), "--out", "out", *arguments])
        error = capsys.readouterr().err
        assert (status, error.count("\n")) == (1, 1)
        return error

    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--data", "data/reviews.csv"], "no file 'data/reviews.csv'"),
        (["--model", "./absent"], "no model folder"),
        (["--methods", "lme"], "Did you mean 'lime'"),
        (["--methods", "absent.parquet"], "no file"),
        (["--methods", "absent:explain"], "no module 'absent'"),
        (["--labels", "a"], "LABEL=CLASS"),
        (["--mosaic-size", "3"], "use 2 or 4"),
        (["--mosaics", "0"], "--mosaics must be at least 1"),
        (["--cores", "0"], "--cores must be at least 1"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(refusal, tmp_path, arguments, cause):
    assert cause in refusal(*arguments)
    assert not (tmp_path / "out").exists()


def test_other_files_and_other_runs_are_left_alone(refusal, tmp_path):
    (tmp_path / "out/logs").mkdir(parents=True)
    with (tmp_path / "out/logs/run.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is using" in refusal()
    (tmp_path / "out/report.html").write_text("mine")
    assert "Use another --out" in refusal()
    assert (tmp_path / "out/report.html").read_text() == "mine"


def test_each_run_into_a_folder_does_just_what_it_asks(tiny_model, tmp_path, preloaded):
    out, path = tmp_path / "out", str(ROOT / "workflow")
    command = [sys.executable, "-m", "textfocus", "run", "--model", tiny_model, "--out", out]
    command += ["--data", BUNDLED_SAMPLE, "--mosaics", "3"]
    options = {"cwd": tmp_path, "env": preloaded | {"PYTHONPATH": path}, "text": True}

    def state():
        files = (file for file in out.glob("[!.l]*/**/*") if file.is_file())
        return {file: file.stat().st_mtime_ns for file in (*files, *out.glob("*.json"))}

    def run(methods, *arguments, status=0):
        """What it printed as errors, and the attributions that it made."""
        before = state()
        done = subprocess.run(
            [*command, "--methods", methods, *arguments], capture_output=True, **options
        )
        assert done.returncode == status, done.stderr
        new = (file for file, _ in state().items() - before.items())
        return done.stderr, {
            file.parent.name for file in new if file.match("out/attributions/*/*/*/*")
        }

    def ranked():
        return set(pl.read_csv(out / "tables/leaderboard.csv").filter(control=False)["variant"])

    (tmp_path / "mine.py").write_text("def broken(*arguments):\n    raise KeyError('mine')")
    errors, _ = run("gradient,mine:broken", status=1)
    assert errors.splitlines()[-1].startswith("error: broken failed: the method broken raised KeyE")
    assert ranked() == {"gradient"}

    before = state()
    assert "--labels" in run("gradient", "--labels", "negative=a,positive=b", status=1)[0]
    assert state() == before

    exported = pl.read_parquet(out / "exports/data.parquet")
    exported.with_columns(values="token_ids").write_parquet(tmp_path / "theirs.parquet")
    assert run("theirs.parquet")[1] == {"theirs"}
    assert ranked() == {"theirs"}
    assert not (out / "tables/randomised_model.csv").exists()
