"""Locks of the system's: each is held until its file is closed or its process ends."""

import fcntl
from pathlib import Path
from typing import TextIO

from textfocus.core.errors import TextFocusError

# The variable that names the folder where a run's local jobs lock their GPUs.
GPU_LOCKS = "TEXTFOCUS_GPU_LOCKS"
# The variable that is set if a run's jobs declare a GPU, and so must not fall back to the CPU.
GPU_REQUIRED = "TEXTFOCUS_GPU_REQUIRED"


def lock(folder: Path, name: str, remedy: str) -> TextIO:
    """One run at a time in a folder."""
    try:
        held = try_lock(folder / "logs" / f"{name}.lock")
    except OSError as error:
        raise TextFocusError(f"cannot write to {folder}: {error.strerror}. Use {remedy}.") from None
    if held is None:
        raise TextFocusError(f"another run is using {folder}. Wait, or use {remedy}.")
    return held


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
