"""Hashes that are the same on every machine, for seeds, row order and checksums."""

import hashlib
import json
from pathlib import Path

_LARGE_FILE = 64 * 2**20


def stable_hash(*parts: str | int) -> int:
    """62 bits, which leaves a seed room to be counted up within a signed 64-bit integer."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 2


def checksum(path: Path, quick: bool = False) -> str:
    """The SHA-256 of a file, or of a folder's names and files.

    With `quick`, a large file counts by its size and time, not by its content.
    """
    if path.is_dir():
        visible = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        listing = [(child.name, checksum(child, quick)) for child in visible]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    status = path.stat()
    if quick and status.st_size > _LARGE_FILE:
        return f"{status.st_size}-{status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
