"""A job's description, and the records that say whether its stored results still fit it.

`records/<path>.json` says what the result at `<path>` was made from. A result is current if it is
intact and its record agrees with the job that would make it now. No time stamp takes part.
"""

import json
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from textfocus.core.files import check_format, write_json
from textfocus.core.hashes import checksum, file_state
from textfocus.ranking.tasks import Hardware

RECORDS = "records"

Files = dict[str, Path | list[Path]]


class Record(BaseModel):
    """What one result was made from. The field names are stored keys."""

    version: dict[str, int | str]
    settings: dict[str, Any]
    sources: list[str | None] = []  # the checksums of the user's files
    inputs: dict[str, str]  # each input's `sha256` or `content`, by its path within the results
    sha256: str  # of the result's bytes
    content: str  # of what a model's job takes from it, which leaves out timings and paths

    def write(self, results: Path, result: Path) -> None:
        write_json(_record_file(results, result), self.model_dump())


def read_record(results: Path, result: Path) -> Record | None:
    """The record of a file in `results`, or None if that record is missing or damaged."""
    file = _record_file(results, result)
    return _parse_record(file, file_state(file)) if file.is_file() else None


def _record_file(results: Path, result: Path) -> Path:
    return results / RECORDS / f"{result.relative_to(results)}.json"


@cache
def _parse_record(file: Path, state: tuple[int, ...]) -> Record | None:
    try:
        stored = json.loads(file.read_bytes())
        version = stored["format_version"]
    except (ValueError, KeyError, TypeError):
        return None
    check_format(version, file)
    try:
        return Record.model_validate(stored)
    except ValidationError:
        return None


class Job(BaseModel):
    """All that a rule tells its step. Each input, output, wildcard and setting is an argument."""

    step: str  # a function of the library, as `package.module.function`
    version: dict[str, int | str]
    results: Path
    inputs: Files = {}
    outputs: Files
    wildcards: dict[str, str] = {}
    settings: dict[str, Any] = {}
    sources: list[Path] = []  # the user's files that the step reads
    hardware: Hardware = Hardware()

    def __str__(self) -> str:
        return self.model_dump_json(exclude_none=True)

    def why_outdated(self) -> str | None:
        """Why the job must run, or None if its results are current, given its inputs."""
        for output in _paths(self.outputs):
            record = read_record(self.results, output)
            if not output.exists():
                return f"{output} is missing"
            if record is None:
                return f"{output} has no record"
            if record.version != self.version:
                return "This release computes it differently"
            if not _same_settings(record.settings, self._settings, self._chosen_settings):
                return "Its settings have changed"
            if record.sources != self.source_checksums():
                return f"One of these has changed: {', '.join(map(str, self.sources))}"
            if not self._has_inputs_of(record):
                return "Its input has changed"
            if record.sha256 != checksum(output):
                return f"{output} is damaged, or was changed"
        return None

    def source_checksums(self) -> list[str | None]:
        return [_checksum_if_readable(path) for path in self.sources]

    def made_from(self) -> dict[str, Any]:
        """The fields of a record that are known before the step runs.

        A job that runs a model is costly, so it depends only on its inputs' `content`. Any other
        may copy a timing or a file's name, and depends on their bytes.
        """
        inputs = {}
        for name, path in self._named_inputs.items():
            record = read_record(self.results, path)
            digest = record and (record.content if "model" in self.inputs else record.sha256)
            inputs[name] = digest or checksum(path)
        sources, settings = self.source_checksums(), self._settings
        return {"version": self.version, "settings": settings, "sources": sources, "inputs": inputs}

    def output_paths(self) -> list[Path]:
        return _paths(self.outputs)

    def _has_inputs_of(self, record: Record) -> bool:
        return record.inputs.keys() == self._named_inputs.keys() and all(
            (found := read_record(self.results, path))
            and record.inputs[name] in (found.content, found.sha256)
            for name, path in self._named_inputs.items()
        )

    @cached_property
    def _named_inputs(self) -> dict[str, Path]:
        return {path.relative_to(self.results).as_posix(): path for path in _paths(self.inputs)}

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self._dump_settings(exclude_defaults=False)

    @cached_property
    def _chosen_settings(self) -> dict[str, Any]:
        return self._dump_settings(exclude_defaults=True)

    def _dump_settings(self, exclude_defaults: bool) -> dict[str, Any]:
        """Paths within the results are made relative, so that the folder can move."""
        dumped = self.model_dump(
            mode="json", include={"settings"}, exclude_none=True, exclude_defaults=exclude_defaults
        )
        folder = json.dumps(f"{self.results}/").removesuffix('"')
        return json.loads(json.dumps(dumped.get("settings", {})).replace(folder, '"'))


def _same_settings(recorded: Any, wanted: Any, chosen: Any) -> bool:
    """Whether `wanted` adds nothing to `recorded` but settings that have their default.

    `chosen` is `wanted` without those. So a release can add a setting and keep finished work.
    """
    if not all(isinstance(one, dict) for one in (recorded, wanted, chosen)):
        return recorded == wanted
    return chosen.keys() <= recorded.keys() <= wanted.keys() and all(
        _same_settings(value, wanted[key], chosen.get(key)) for key, value in recorded.items()
    )


def _checksum_if_readable(path: Path) -> str | None:
    """None for a name that is no file, such as a model's id. The step reports any real fault."""
    try:
        return checksum(path)
    except OSError:
        return None


def _paths(files: Files) -> list[Path]:
    return [path for one in files.values() for path in (one if isinstance(one, list) else [one])]
