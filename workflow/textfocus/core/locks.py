"""Locks of the system's: each is held until its file is closed or its process ends."""

import fcntl
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from textfocus.core.errors import TextFocusError
from textfocus.core.files import cannot_write

# The variable that names the folder where a run's local jobs lock their GPUs.
GPU_LOCKS = "TEXTFOCUS_GPU_LOCKS"
# The variable that is set if a run's jobs declare a GPU, and so must not fall back to the CPU.
GPU_REQUIRED = "TEXTFOCUS_GPU_REQUIRED"
# The variable that names a file which a process holds locked while it lives. It is the `textfocus`
# command's for Snakemake, and Snakemake's for a local job. Each ends with its owner.
OWNER_LOCK = "TEXTFOCUS_OWNER_LOCK"


def lock(folder: Path, name: str, remedy: str) -> TextIO:
    """One run at a time in a folder."""
    try:
        held = try_lock(lock_file(folder, name))
    except OSError as error:
        raise cannot_write(folder, error) from None
    if held is None:
        raise TextFocusError(f"another run is using {folder}. Wait, or use {remedy}.")
    return held


def lock_file(folder: Path, name: str) -> Path:
    return folder / "logs" / f"{name}.lock"


def try_lock(path: Path) -> TextIO | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        pass  # some cluster file systems have no locks, which is no reason to stop
    return file


def end_with_owner() -> None:
    """Kill this process as soon as its owner has ended, however it did. See `OWNER_LOCK`."""
    if not (held := os.environ.pop(OWNER_LOCK, "")):
        return

    def wait() -> None:
        with suppress(OSError), Path(held).open() as file:  # without locks, it cannot be known
            fcntl.flock(file, fcntl.LOCK_SH)
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
