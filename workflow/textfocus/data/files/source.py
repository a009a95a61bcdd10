"""A file's bytes, streamed so that a large file is never held whole."""

import gzip
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, cast

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits

_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Source:
    path: Path
    gzipped: bool

    @classmethod
    def at(cls, path: Path) -> Self:
        """The file at `path`, once its size is known to be within the limit."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise TextFocusError("it is a pipe or a device. Save the data to a file first.")
        limits.check_bytes(status.st_size)
        with path.open("rb") as stream:
            source = cls(path, gzipped=stream.read(2) == b"\x1f\x8b")
        if source.gzipped:
            source._check_uncompressed_size()
        return source

    def open(self) -> BinaryIO:
        return cast(BinaryIO, gzip.open(self.path)) if self.gzipped else self.path.open("rb")

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(_BLOCK_BYTES):
                yield block

    def _check_uncompressed_size(self) -> None:
        # The size that gzip records wraps at 4 GiB and covers only the last member.
        size = 0
        for block in self.blocks():
            size += len(block)
            limits.check_bytes(size)
