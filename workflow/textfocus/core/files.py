"""Write files whole or not at all, and stamp them with their format."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from textfocus.core.errors import RunError, TextFocusError

FORMAT_VERSION = 1


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    # Unique, since a job of a killed run may still be writing the same output.
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        if draft.exists():
            draft.unlink()


def cannot_write(path: Path, error: Exception) -> RunError:
    cause = getattr(error, "strerror", None) or error
    return RunError(f"cannot write {path}: {cause}. Check its folder and the free space.")


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Give a file a second name, or a copy on a file system that has no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format_version")
    except (ValueError, KeyError) as error:
        raise TextFocusError(f"{path} is damaged. Delete it and run again.") from error
    check_format(version, path)
    return content


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise TextFocusError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade textfocus."
        )
