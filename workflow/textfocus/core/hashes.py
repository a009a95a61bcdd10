"""Hashes that are the same on every machine, for seeds, row order and checksums."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def stable_hash(*parts: str | int) -> int:
    """62 bits, which leaves a seed room to be counted up within a signed 64-bit integer."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 2


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's visible names and files."""
    if path.is_dir():
        return checksum_of_all(child for child in path.iterdir() if not child.name.startswith("."))
    return _file_checksum(path, file_state(path))


def checksum_of_all(paths: Iterable[Path]) -> str:
    """The checksum of a folder that holds just these."""
    listing = [(path.name, checksum(path)) for path in sorted(paths)]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def file_state(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written, so that a process need read each file only once."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _file_checksum(path: Path, state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
