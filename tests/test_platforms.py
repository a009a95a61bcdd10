"""What cannot work on a platform says so in one line, before any work."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from textfocus.cli import main

ROOT = Path(__file__).parents[1]


def make(folder, *arguments):
    """Runs make in `folder`, whose programs shadow the system's."""
    (folder / "envs").symlink_to(ROOT / "envs")
    environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
    command = ["make", "--file", ROOT / "Makefile", "HAS_GPU=", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("system", "cause"), [("Darwin x86_64", "Intel Mac"), ("MINGW64_NT-10.0 x86_64", "WSL")]
)
def test_make_on_an_unsupported_system(tmp_path, system, cause):
    write_program(tmp_path / "uname", f"echo {system}")
    done = make(tmp_path, "--dry-run")
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in line


@pytest.mark.parametrize("system", ["Darwin arm64", "Linux x86_64", "Linux aarch64"])
def test_make_on_a_supported_system(tmp_path, system):
    write_program(tmp_path / "uname", f"echo {system}")
    assert "snakemake" in make(tmp_path, "--dry-run", "CONDA=conda").stdout


def test_make_with_an_old_python(tmp_path):
    pretend = "import sys; sys.version_info = (3, 9, 6)"
    write_program(tmp_path / "old", f'exec "{sys.executable}" -c "{pretend}; $2"')
    done = make(tmp_path, "CONDA=", "PYTHON=old")
    assert done.returncode == 2
    assert "Python 3.11 or newer" in done.stderr.splitlines()[0]
    assert not (tmp_path / ".envs").exists()


def test_make_asks_the_users_conda_for_conda_forge_alone(tmp_path):
    write_program(tmp_path / "conda", 'printf "%s\\n" "$@" > arguments; exit 1')
    make(tmp_path, "CONDA=conda")
    arguments = " ".join((tmp_path / "arguments").read_text().splitlines())
    assert arguments.startswith("create ")
    assert "--override-channels --channel conda-forge python=" in arguments
    assert "packaging<" in arguments
    assert "snakemake" not in arguments


def test_run_on_windows(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setitem(sys.modules, "fcntl", None)
        patch.delitem(sys.modules, "textfocus.core.locks", raising=False)
        data = str(ROOT / "tests/release/inputs/reviews.tsv")
        status = main(["run", "--model", "a/b", "--data", data, "--out", str(tmp_path / "out")])
    [line] = capsys.readouterr().err.splitlines()
    assert status == 1
    assert "WSL" in line
    assert not list(tmp_path.iterdir())
