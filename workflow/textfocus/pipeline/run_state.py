"""What one Snakemake process and its jobs tell each other, as small files in a folder of its own.

Nothing here outlives the run, so a failure is never stored, and the next run tries again.
"""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Self, TextIO

from pydantic import BaseModel

from textfocus.core.files import write_text
from textfocus.core.hashes import stable_hash
from textfocus.core.locks import try_lock
from textfocus.pipeline.fork_server import OWNER
from textfocus.pipeline.jobs import Job, Reason

# The variable that names the folder, for jobs and for the Snakemake of a cluster's job.
RUN_FOLDER = "TEXTFOCUS_RUN"
# `textfocus run` sets this variable for its second Snakemake, which need recheck nothing.
JUST_CHECKED = "TEXTFOCUS_JUST_CHECKED"
# Snakemake may start a method's job this often. It gives up sooner, after the user's `retries`.
MOST_ATTEMPTS = 10
# Snakemake's exit status where some methods failed, and the others are ranked.
SOME_METHODS_FAILED = 3


class Failure(BaseModel):
    """How a job's last attempt ended."""

    cause: str  # safe to store
    arm: str | None = None  # the key of its method's arm, if the run can go on without that
    task: str | None = None  # the task whose data, labels or model it refused
    stops_run: bool = False  # whether the cause is not the method's, such as a full disk


class RunState:
    def __init__(self, folder: Path):
        self.folder = folder
        self._owner: TextIO | None = None

    @classmethod
    def create(cls) -> Self:
        """A new folder under `.snakemake/`, which this process holds, and removes as it ends."""
        Path(".snakemake").mkdir(exist_ok=True)
        state = cls(Path(tempfile.mkdtemp(prefix="why-", dir=".snakemake")).absolute())
        state._owner = try_lock(state.folder / OWNER)
        atexit.register(shutil.rmtree, state.folder, ignore_errors=True)
        # All at once, since Snakemake lists a folder only once.
        for reason in Reason:
            state.stamp(reason).touch()
        os.environ[RUN_FOLDER] = str(state.folder)
        return state

    @classmethod
    def of_environment(cls) -> Self:
        return cls(Path(os.environ[RUN_FOLDER]))

    def stamp(self, reason: Reason) -> Path:
        """An empty file that is newer than any result of an earlier run."""
        return Path(os.path.relpath(self.folder / reason))

    @property
    def tries(self) -> int:
        """How often a job may try its step."""
        file = self.folder / "tries"
        return int(file.read_text()) if file.exists() else 1

    def allow_retries(self, retries: int) -> None:
        write_text(self.folder / "tries", str(min(retries + 1, MOST_ATTEMPTS - 1)))

    def require(self, output: Path) -> None:
        """Have the job with this first output run its step, even if its record fits."""
        write_text(self._note("required", output), "")

    def is_required(self, output: Path) -> bool:
        return self._note("required", output).exists()

    def note_success(self, job: Job) -> None:
        self._note("required", job.first_output).unlink(missing_ok=True)

    def note_failure(self, job: Job, failure: Failure) -> None:
        write_text(self._note("failures", job.first_output), failure.model_dump_json())

    def take_failure(self, job: Job) -> Failure | None:
        """The note of the job's last attempt, which is then forgotten. A killed job left none."""
        note = self._note("failures", job.first_output)
        failure = Failure.model_validate_json(note.read_bytes()) if note.exists() else None
        note.unlink(missing_ok=True)
        return failure

    def give_up(self, job: Job, failure: Failure) -> None:
        write_text(self._note("given_up", job.first_output), failure.model_dump_json())

    def refused_tasks(self) -> set[str]:
        return {failure.task for failure in self._failures("failures") if failure.task}

    def failed_methods(self) -> dict[str, str]:
        """The key of each arm that has been given up, with the cause."""
        failures = self._failures("given_up")
        return dict(sorted((one.arm, one.cause) for one in failures if one.arm))

    def cause_to_stop(self) -> str | None:
        """Why a method's job failed for good, if the method was not to blame."""
        return next((one.cause for one in self._failures("given_up") if one.stops_run), None)

    def leave_out(self, job: Job) -> None:
        """Snakemake goes on only if a job's outputs exist, so each gets an empty placeholder.

        A placeholder has no record, no step reads it, and it is deleted when the run ends.
        """
        for output in job.output_paths():
            is_placeholder = not output.exists()
            write_text(self._note("left_out", output), str(output.absolute()) * is_placeholder)
            if is_placeholder:
                write_text(output, "")

    def is_left_out(self, path: Path) -> bool:
        return self._note("left_out", path).exists()

    def placeholders(self) -> list[Path]:
        names = (note.read_text() for note in self.folder.glob("left_out/[!.]*"))
        return [Path(name) for name in names if name]

    def _failures(self, kind: str) -> list[Failure]:
        notes = sorted(self.folder.glob(f"{kind}/[!.]*"))
        return [Failure.model_validate_json(note.read_bytes()) for note in notes]

    def _note(self, kind: str, output: Path) -> Path:
        return self.folder / kind / str(stable_hash(str(output.absolute())))
