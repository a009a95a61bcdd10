import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from textfocus.core.errors import TextFocusError
from textfocus.models.gpus import claim_device, claim_gpu

GPUS = ["cuda:0", "cuda:1"]
HOLDER = "import fcntl, sys; fcntl.flock(f := open(sys.argv[1], 'w'), fcntl.LOCK_EX); input('.')"


@pytest.fixture(autouse=True)
def new_job():
    claim_device.cache_clear()


def test_a_job_takes_a_free_gpu_or_waits_until_its_holder_dies(tmp_path):
    command = [sys.executable, "-u", "-c", HOLDER, tmp_path / "cuda-0.lock"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ThreadPoolExecutor() as threads, subprocess.Popen(command, **pipes) as holder:
        assert holder.stdout.read(1) == b"."
        assert claim_gpu(GPUS, tmp_path) == "cuda:1"
        third = threads.submit(claim_gpu, GPUS, tmp_path)
        with pytest.raises(TimeoutError):
            third.result(timeout=0.3)
        holder.kill()
        assert third.result() == "cuda:0"


def test_the_cpu_needs_no_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFOCUS_GPU_LOCKS", str(tmp_path))
    assert claim_device("cpu") == "cpu"
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.accelerator.is_available(), reason="there is a GPU")
def test_a_job_that_declares_a_gpu_does_not_fall_back_to_the_cpu(monkeypatch):
    assert claim_device("auto") == "cpu"
    claim_device.cache_clear()
    monkeypatch.setenv("TEXTFOCUS_GPU_REQUIRED", "yes")
    with pytest.raises(TextFocusError, match=r"cannot use a GPU here: .*(CUDA|NVIDIA).*cu126"):
        claim_device("auto")
    assert claim_device("cpu") == "cpu"


def test_a_gpu_that_is_too_old_for_the_build_is_refused(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution\nMore advice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(TextFocusError, match=r"no kernel image is available for execution\. Its"):
        claim_device("auto")
