"""A job's description, and the records that say whether its stored results still fit it.

`records/<path>.json` says what the result at `<path>` was made from. A result is current if it is
intact and its record agrees with the job that would make it now. No time stamp takes part.
"""

import json
from enum import StrEnum
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from textfocus.core.files import check_format, write_json
from textfocus.core.hashes import checksum, file_state
from textfocus.pipeline.behaviour import Behaviour, probes_file, read_behaviour
from textfocus.ranking.arms import MAIN_DESIGN
from textfocus.tasks.model_files import Hardware

RECORDS = "records"
# The folders of a task's mosaics, and of all that they are made from.
PREPARED = ("tasks", "predictions", "pools", "mosaics")

Files = dict[str, Path | list[Path]]
_SETTINGS = TypeAdapter(dict[str, Any])


class Reason(StrEnum):
    """Why a job must run. Snakemake shows it as the name of a file."""

    MISSING = "its_result_is_missing"
    NO_RECORD = "its_result_has_no_record"
    VERSION = "this_release_computes_it_differently"
    SETTINGS = "its_settings_have_changed"
    SOURCES = "your_data_model_or_code_has_changed"
    INPUTS = "its_input_has_changed"
    BEHAVIOUR = "the_model_gives_other_outputs"
    DAMAGED = "its_result_is_damaged"
    EARLIER_JOB = "an_earlier_job_makes_its_input_anew"
    RECHECK = "no_file_shows_whether_it_has_changed"
    FORCED = "you_forced_it"


class Record(BaseModel):
    """What one result was made from. The field names are stored keys."""

    version: dict[str, int | str]
    settings: dict[str, Any]
    sources: list[str | None] = []  # the checksums of the user's files
    inputs: dict[str, str]  # each input's `sha256` or `content`, by its path within the results
    behaviour: dict[str, Behaviour] = {}  # how each model among those answered its probes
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
    chosen: dict[str, Any] = {}  # the settings without those that have their default
    sources: list[Path] = []  # the user's files that the step reads
    # No record holds the rest, so a change to it outdates nothing.
    hardware: Hardware = Hardware()
    packages: str = ""  # a digest of what is installed where the job runs
    workdir: Path = Path()  # from which the paths of the user's files count
    arm: str | None = None  # the key of its method's arm, which the run can do without
    is_left_out: bool = False  # since a method has failed

    @model_validator(mode="before")
    @classmethod
    def _dump_settings(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Only the objects know their defaults, so both forms are made before it is sent."""
        if "chosen" in given:
            return given
        dump = partial(_SETTINGS.dump_python, mode="json", exclude_none=True)
        settings = given.get("settings", {})
        return given | {"settings": dump(settings), "chosen": dump(settings, exclude_defaults=True)}

    @property
    def first_output(self) -> Path:
        return self.output_paths()[0]

    @property
    def prepared_task(self) -> str | None:
        """The task whose ranked mosaics this job leads up to."""
        is_early = self.first_output.relative_to(self.results).parts[0] in PREPARED
        is_main = self.wildcards.get("design", MAIN_DESIGN) == MAIN_DESIGN
        return self.wildcards.get("task") if is_early and is_main else None

    def output_paths(self) -> list[Path]:
        return paths_of(self.outputs)

    def why_outdated(self) -> Reason | None:
        """Why the job must run, or None if its results are current, given its inputs."""
        wanted, chosen = self._portable(self.settings), self._portable(self.chosen)
        for output in self.output_paths():
            record = read_record(self.results, output)
            if not output.exists():
                return Reason.MISSING
            if record is None:
                return Reason.NO_RECORD
            if record.version != self.version:
                return Reason.VERSION
            if not _same_settings(record.settings, wanted, chosen):
                return Reason.SETTINGS
            if record.sources != self._source_checksums():
                return Reason.SOURCES
            if not self._has_inputs_of(record):
                return Reason.INPUTS
            if not self._has_behaviour_of(record):
                return Reason.BEHAVIOUR
            if record.sha256 != checksum(output):
                return Reason.DAMAGED
        return None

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
        return {
            "version": self.version,
            "settings": self._portable(self.settings),
            "sources": self._source_checksums(),
            "inputs": inputs,
            "behaviour": self.behaviours(),
        }

    def behaviours(self) -> dict[str, Behaviour]:
        """For a job that runs models, how each of them has last answered its probes."""
        models = self._named_inputs.items() if "model" in self.inputs else ()
        files = {name: probes_file(path) for name, path in models if path.suffix == ".json"}
        found = {name: read_behaviour(file) for name, file in files.items()}
        return {
            name: one for name, one in found.items() if one and files[name] != self.first_output
        }

    def _source_checksums(self) -> list[str | None]:
        return [_checksum_if_readable(path) for path in self.sources]

    def _has_inputs_of(self, record: Record) -> bool:
        return record.inputs.keys() == self._named_inputs.keys() and all(
            (found := read_record(self.results, path))
            and record.inputs[name] in (found.content, found.sha256)
            for name, path in self._named_inputs.items()
        )

    def _has_behaviour_of(self, record: Record) -> bool:
        present = self.behaviours()
        shared = present.keys() & record.behaviour.keys()
        return all(record.behaviour[name].agrees_with(present[name]) for name in shared)

    @cached_property
    def _named_inputs(self) -> dict[str, Path]:
        return {path.relative_to(self.results).as_posix(): path for path in paths_of(self.inputs)}

    def _portable(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Paths within the results are made relative, so that the folder can move."""
        folder = json.dumps(f"{self.results}/").removesuffix('"')
        return json.loads(json.dumps(settings).replace(folder, '"'))


def absolute(value: Any) -> Any:
    """The same value, with every `Path` within it made absolute."""
    match value:
        case Path():
            return value.absolute()
        case BaseModel():
            return value.model_copy(update=absolute(dict(value)))
        case dict():
            return {key: absolute(one) for key, one in value.items()}
        case list():
            return list(map(absolute, value))
    return value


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


def paths_of(files: Files) -> list[Path]:
    return [path for one in files.values() for path in (one if isinstance(one, list) else [one])]
