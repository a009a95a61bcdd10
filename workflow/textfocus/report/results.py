"""The files of a results folder that the report may read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textfocus.core.tables import read_table


class Results:
    """The given `files`, by their path within `folder`. Left-overs of other configs stay out."""

    def __init__(self, folder: Path, files: Sequence[Path]):
        self._files = {path.relative_to(folder).as_posix(): path for path in files}

    def __getitem__(self, name: str) -> Path:
        return self._files[name]

    def under(self, folder: str) -> list[Path]:
        return [path for name, path in self._files.items() if name.startswith(f"{folder}/")]

    def rows(self, table: str) -> list[dict[str, Any]]:
        """The rows of `tables/<table>.csv`, or none if the run has no such table."""
        path = self._files.get(f"tables/{table}.csv")
        return read_table(path).to_dicts() if path else []
