import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from textfocus.models.gpus import claim_card, claim_device

CARDS = ["cuda:0", "cuda:1"]
HOLDER = "import fcntl, sys; fcntl.flock(f := open(sys.argv[1], 'w'), fcntl.LOCK_EX); input('.')"


def test_a_job_takes_a_free_card_or_waits_until_its_holder_dies(tmp_path):
    command = [sys.executable, "-u", "-c", HOLDER, tmp_path / "cuda-0.lock"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ThreadPoolExecutor() as threads, subprocess.Popen(command, **pipes) as holder:
        assert holder.stdout.read(1) == b"."
        assert claim_card(CARDS, tmp_path) == "cuda:1"
        third = threads.submit(claim_card, CARDS, tmp_path)
        with pytest.raises(TimeoutError):
            third.result(timeout=0.3)
        holder.kill()
        assert third.result() == "cuda:0"


def test_the_cpu_needs_no_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFOCUS_CARD_LOCKS", str(tmp_path))
    assert claim_device("cpu") == "cpu"
    assert not list(tmp_path.iterdir())
