import os
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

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


@pytest.mark.parametrize("kept", [0, -20])
def test_a_damaged_shard_is_named(project, kept):
    shard = SHARDS.format("deeplift") + "0-6.parquet"
    (project.folder / shard).write_bytes((project.folder / shard).read_bytes()[:kept])
    assert f"error: {shard} is damaged" in project.snakemake(check=False)
