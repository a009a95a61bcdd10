"""One run at a time in a folder."""

import fcntl
from pathlib import Path
from typing import TextIO

from textfocus.errors import TextFocusError


def lock(folder: Path, name: str, remedy: str) -> TextIO:
    """Held until the file is closed or this process ends, even by `kill -9`."""
    try:
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        file = (folder / "logs" / f"{name}.lock").open("w")
    except OSError as error:
        raise TextFocusError(f"cannot write to {folder}: {error.strerror}. Use {remedy}.") from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise TextFocusError(f"another run is using {folder}. Wait, or use {remedy}.") from None
    except OSError:
        pass  # some cluster file systems have no locks, which is no reason to stop
    return file
