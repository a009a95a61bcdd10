"""The real server and launcher, with a script in the place of a step."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from textfocus.core.locks import try_lock
from textfocus.pipeline import fork_server

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="not Linux")]
JOB = f"""
import json, os, runpy, sys, time

def run(description):
    import numpy
    seen = dict(pid=os.getpid(), server=os.getppid(), folder=os.getcwd(), word=os.environ["WORD"])
    print(json.dumps(seen | dict(drawn=numpy.random.random())), flush=True)
    job = json.loads(description)
    time.sleep(job["seconds"])
    return job["status"] if job["status"] >= 0 else os.kill(os.getpid(), 9)

if __name__ == "__main__":
    sys.exit(runpy.run_path({fork_server.__file__!r})["run_in_fork"](sys.argv[1].encode()))
"""


def start(environment, folder, status=0, seconds=0, word=""):
    (folder / "job.py").write_text(JOB)
    job = json.dumps({"inputs": {"model": ""}, "status": status, "seconds": seconds})
    client = subprocess.Popen(
        [sys.executable, "job.py", job, "1"],
        cwd=folder,
        env=environment | {"WORD": word},
        stdout=subprocess.PIPE,
    )
    with client.stdout:
        return client, json.loads(client.stdout.readline())


def has_ended(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def test_jobs_share_a_server_and_nothing_else(preloaded, tmp_path):
    (other := tmp_path / "other").mkdir()
    (first, one), (second, two) = start(preloaded, tmp_path), start(preloaded, other, 3, word="é")
    assert (first.wait(), second.wait()) == (0, 3)
    assert one["server"] == two["server"] != os.getpid()
    assert (two["folder"], one["word"], two["word"]) == (str(other), "", "é")
    assert one["drawn"] != two["drawn"]


def test_a_killed_job_fails(preloaded, tmp_path):
    assert start(preloaded, tmp_path, status=-1)[0].wait() == 137


def test_a_job_ends_when_it_is_cancelled(preloaded, tmp_path):
    client, seen = start(preloaded, tmp_path, seconds=300)
    client.kill()
    client.wait()
    assert has_ended(seen["pid"])


def test_the_server_ends_with_its_workflow(tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        with try_lock(Path(folder, fork_server.OWNER)):
            client, seen = start(os.environ | {fork_server.FOLDER: folder}, tmp_path)
            assert client.wait() == 0
        assert has_ended(seen["server"])
