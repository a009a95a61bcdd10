"""`textfocus run` on a user's function, which may fail, change, or outlive the command."""

import io
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr
from itertools import groupby, takewhile
from pathlib import Path
from unittest import mock

import polars as pl
import psutil
import pytest

from textfocus.cli import main
from textfocus.pipeline import fork_server

ROOT = Path(__file__).parents[2]
WORDS = [first + second for first in "bcdfg" for second in "aeiou"]
# Linear in the words. Its variables say at which call of a stage it fails, or starts to wait.
FUNCTION = """
import json, logging, os, pathlib, time

def score(texts):
    calls = pathlib.Path("calls")  # a file that the function names, and that is no part of it
    stage = os.readlink("/proc/self/fd/1").split("/logs/")[-1].split("/")[0]
    with calls.open("a") as file:
        print(stage, file=file)
    if os.environ.get("FAIL_AT") == f"{stage} {calls.read_text().split().count(stage)}":
        raise ConnectionError("no answer from https://example.com/v1?key=sk-FAKE")
    while "WAIT" in os.environ:
        logging.getLogger("textfocus").info("waiting")
        time.sleep(0.1)
    weights = json.loads(pathlib.Path("weights", "w" + ".json").read_text())
    return [sum(weights[word] for word in text.split()) for text in texts]
"""
ARGUMENTS = ["run", "--model", "mine:score", "--out", "out"]
ARGUMENTS += [
    "--data",
    "data/texts.txt",
    "--methods",
    "occlusion",
    "--mosaics",
    "4",
    "--cores",
    "1",
]
COMMAND = [sys.executable, "-m", "textfocus", *ARGUMENTS]
FAILURES = int(os.environ.get("TEXTFOCUS_FAILURES", "1"))  # for each stage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


class User:
    def __init__(self, folder, environment):
        self.folder, self.out, self._calls = folder, folder / "out", folder / "calls"
        self.environment = environment | {"PYTHONPATH": str(ROOT / "workflow")}

    def run(self, status=0, **variables):
        """In this process, which has imported torch already. Returns its progress and errors."""
        self._calls.write_text("")
        with (
            chdir(self.folder),
            mock.patch.dict(os.environ, self.environment | variables),
            mock.patch.object(sys, "path", [*sys.path]),
            redirect_stderr(printed := io.StringIO()),
        ):
            assert main(ARGUMENTS) == status, printed.getvalue()
        return printed.getvalue()

    def stages(self):
        """For each call of the last command, the rule whose job made it."""
        return self._calls.read_text().split()

    def set_weights(self, seed):
        draws = random.Random(seed)
        weights = {word: draws.gauss() for word in WORDS}
        (self.folder / "weights/w.json").write_text(json.dumps(weights))

    def tables(self):
        tables = map(pl.read_csv, sorted(self.out.glob("tables/*.csv")))
        return [table.drop("seconds_per_mosaic", strict=False).to_dicts() for table in tables]

    def files_with(self, text, skipped=()):
        files = (file for file in self.out.rglob("*") if file.is_file())
        files = (file for file in files if file.relative_to(self.out).parts[0] not in skipped)
        return [file for file in files if text.encode() in file.read_bytes()]


@pytest.fixture(scope="module")
def clean(tmp_path_factory, preloaded):
    user = User(tmp_path_factory.mktemp("function"), preloaded)
    draws = random.Random(0)
    for name in ("data", "weights"):
        (user.folder / name).mkdir()
    (user.folder / "mine.py").write_text(FUNCTION)
    lines = (" ".join(draws.choices(WORDS, k=4)) for _ in range(100))
    (user.folder / "data/texts.txt").write_text("\n".join(lines))
    user.set_weights(0)
    user.run()
    return user


@pytest.fixture
def user(clean, tmp_path, preloaded):
    return User(shutil.copytree(clean.folder, tmp_path / "copy"), preloaded)


def test_every_result_has_the_paths_as_they_were_typed(clean):
    assert clean.files_with(str(clean.folder), skipped=("logs", ".snakemake")) == []
    assert "data/texts.txt" in (clean.out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(FAILURES))
def test_a_failure_at_a_random_call_of_each_stage_is_no_finding_and_is_retried(clean, user, seed):
    """One folder meets a failure in each stage in turn, since each run gets further."""
    shutil.rmtree(user.out)
    draws, calls = random.Random(seed), {}
    for stage, own in groupby(clean.stages()):
        calls.setdefault(stage, len(list(own)))
    stages = list(calls)
    assert set(stages) == {"probe_model", "predict_block", "attribute_mosaics", "remove_words"}
    for stage in stages:
        chosen = draws.randint(1, calls[stage])
        output = user.run(status=1, FAIL_AT=f"{stage} {chosen}")
        assert "sk-FAKE" in output
        assert "raised ConnectionError in score (mine.py" in output.splitlines()[-1]
        assert user.files_with("sk-FAKE") == []
        assert not any(
            (user.out / name).exists() for name in ("tables/leaderboard.csv", "verdict.json")
        )
        assert all(file.stat().st_size for file in user.out.rglob("*.parquet"))
        if stage == stages[2]:  # the other of the last two may have had its turn
            shutil.rmtree(user.out / {"remove_words": "attributions"}.get(stage, "removals"), True)
    user.run()
    assert user.tables() == clean.tables()


def test_new_weights_are_noticed_though_no_known_file_has_changed(clean, user):
    user.run()
    assert set(user.stages()) == {"probe_model"}
    user.set_weights(1)
    (user.out / "tasks/data/rows.parquet").unlink()  # so that the probes' job only follows another
    assert "The model is not what it was" in user.run()
    assert set(user.stages()) == set(clean.stages())
    assert user.tables() != clean.tables()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_all_work_ends_with_the_command(user, stop):
    options = {"cwd": user.folder, "env": user.environment | {"WAIT": "yes"}, "text": True}
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, **options) as command:
        list(takewhile(lambda line: "waiting" not in line, command.stderr))
        here = str(user.folder)
        working = [one for one in psutil.process_iter(["cwd"]) if here in (one.info["cwd"] or "")]
        assert len(working) >= 3
        command.send_signal(stop)
        command.wait()
        alive = psutil.wait_procs(working, timeout=10)[1]
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize("free", [0, 40])
def test_a_full_disk_gets_one_line(user, free):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m none out"
    if not shutil.which("unshare") or subprocess.call([*private, mount], cwd=user.folder):
        pytest.skip("this user may not mount a file system")
    script = f"{mount}; head -c {1024 - free}k /dev/zero >out/fill; {shlex.join(COMMAND)}"
    environment = user.environment | {fork_server.FOLDER: ""}  # a fork would not see the mount
    options = {"cwd": user.folder, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run([*private, script], **options)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert done.stderr.splitlines()[-1].startswith("error: cannot write ")
    assert "No space left on device" in done.stderr.splitlines()[-1]
