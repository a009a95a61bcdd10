import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from itertools import takewhile

import polars as pl
import pytest

from textfocus.pipeline import fork_server

SLOW_METHOD = """
import logging, pathlib, time
import numpy as np

def noise(classifier, examples, settings):
    while len(examples) == 2 and pathlib.Path("wait").exists():
        logging.getLogger("textfocus").info("waiting")
        time.sleep(0.1)
    for example in examples:
        yield np.random.default_rng(example.seed).normal(size=(2, len(example.token_ids)))
"""
SHARDS = "results/attributions/reviews/main/{}/"


def test_a_stopped_run_keeps_its_shards_and_a_living_one_its_folder(project):
    (project.folder / "slow.py").write_text(SLOW_METHOD)

    def add_methods(config):
        config["tasks"]["reviews"]["mosaics"] = 10
        config["methods"] = {name: {"method": "slow.py:noise"} for name in ("broken", "whole")}

    project.configure(add_methods)
    broken, whole = (f"results/scores/reviews/main/{name}.parquet" for name in ("broken", "whole"))
    project.snakemake(whole, SHARDS.format("broken") + "0-8.parquet")
    first = project.folder / SHARDS.format("broken") / "0-8.parquet"
    written = first.stat().st_mtime_ns

    (project.folder / "wait").touch()
    command = [
        sys.executable,
        "-m",
        "snakemake",
        broken,
        "--cores",
        "1",
        "--configfile",
        "test.json",
    ]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    output["env"] = project.environment
    for stop in (signal.SIGINT, signal.SIGKILL):
        with subprocess.Popen(command, cwd=project.folder, start_new_session=True, **output) as run:
            list(takewhile(lambda line: "waiting" not in line, run.stdout))
            assert run.poll() is None
            if stop == signal.SIGKILL:
                assert "another run is using results" in project.snakemake(broken, check=False)
            os.killpg(run.pid, stop)
            assert run.communicate()
    (project.folder / "wait").unlink()
    project.snakemake(broken)
    assert first.stat().st_mtime_ns == written
    assert project.scores("broken")["textfocus"].equals(project.scores("whole")["textfocus"])


def test_a_damaged_shard_is_made_anew(project):
    shard = project.folder / SHARDS.format("deeplift") / "0-6.parquet"
    content = shard.read_bytes()
    shard.write_bytes(content[:900] + bytes([content[900] ^ 1]) + content[901:])
    output = project.snakemake("--dry-run")
    assert re.search(r"reason: Updated input files: \S+/its_result_is_damaged", output)


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(project, finished):
    folder = "results/scores/reviews/main/"
    # A small file system, which only this test's own processes see.
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=64k none {folder}"
    if not shutil.which("unshare") or subprocess.call([*private, mount], cwd=project.folder):
        pytest.skip("this user may not mount a file system")
    scores = f"{folder}deeplift.parquet"
    run = f"{shlex.quote(sys.executable)} -m snakemake {scores} --cores 1 --configfile test.json"
    script = f"{mount}; cat /dev/zero >{folder}fill; {run}; ls -A {folder}; rm {folder}fill; {run}"
    # A fork of the tests' shared server would not see the mount.
    command = [*private, f"export {fork_server.FOLDER}=; {script} && cp {scores} ."]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert f"error: cannot write {scores}: No space left on device" in done.stderr
    assert (done.returncode, done.stdout.split()) == (0, ["fill"])
    assert pl.read_parquet(project.folder / "deeplift.parquet").equals(finished.scores("deeplift"))
