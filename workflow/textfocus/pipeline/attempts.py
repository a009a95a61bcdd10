"""One attempt at a job: run its step, keep its results, or leave it out, and report a failure.

A method may fail without stopping the run. A job that is killed can say nothing, so its rule allows
one attempt more than the user's `retries`. That attempt only notes that the method is given up.
"""

import sys
import traceback
from pathlib import Path
from typing import TextIO

from textfocus.core.errors import (
    ModelCodeError,
    RunError,
    TextFocusError,
    UserCodeError,
    storable_traceback,
)
from textfocus.core.files import link_or_copy
from textfocus.core.progress import TERMINAL_PREFIX, log
from textfocus.pipeline.jobs import Job, paths_of
from textfocus.pipeline.run_state import Failure, RunState
from textfocus.ranking.arms import ranked_key


def attempt(job: Job, number: int, state: RunState, log_file: Path, terminal: TextIO) -> int:
    """Return the exit status of attempt `number`. What goes to `terminal` is kept in no log."""
    # Snakemake deletes a log before each attempt, so a method's has a second name meanwhile.
    kept_log = log_file.with_name(f".{log_file.name}")
    log_name = log_file.relative_to(job.results.absolute()).as_posix()
    earlier = state.take_failure(job)
    if job.arm and number > state.tries:
        if kept_log.exists():
            kept_log.replace(log_file)
        stopped = f"its job was stopped, perhaps for lack of memory or time. See {log_name}."
        state.give_up(job, earlier or Failure(cause=stopped, arm=job.arm))
        state.leave_out(job)
        return 0
    if (cause := state.cause_to_stop()) and not job.arm:
        log.error("error: %s", cause)
        return 1
    try:
        if cause or _is_left_out(job, state):
            state.leave_out(job)
        elif state.is_required(job.first_output) or job.why_outdated():
            from textfocus.pipeline.steps.runner import run_job  # which imports polars

            if job.arm:
                kept_log.unlink(missing_ok=True)
                link_or_copy(log_file, kept_log)
            run_job(job)
        else:
            print("Its results fit their record, and are kept.")
    except Exception as error:
        cause = _report(error, log_name, terminal).replace(f"{job.results.absolute()}/", "")
        stops_run = isinstance(error, RunError | ModelCodeError)
        refused = None if stops_run else job.prepared_task
        failure = Failure(cause=cause, arm=job.arm, task=refused, stops_run=stops_run)
        state.note_failure(job, failure)
        return 1
    kept_log.unlink(missing_ok=True)
    state.note_success(job)
    return 0


def _is_left_out(job: Job, state: RunState) -> bool:
    """Whether its method has been given up, or it needs a result of one that has."""
    has_failed = job.arm and {job.arm, ranked_key(job.arm)} & state.failed_methods().keys()
    return bool(job.is_left_out or has_failed or any(map(state.is_left_out, paths_of(job.inputs))))


def _report(error: Exception, log_name: str, terminal: TextIO) -> str:
    """Show the error, and return its cause in one line that is safe to store."""
    cause = str(error)
    if not isinstance(error, TextFocusError):
        shown = (isinstance(error, UserCodeError) and error.__cause__) or error
        for line in "".join(traceback.format_exception(shown)).splitlines():
            print(f"{TERMINAL_PREFIX}{line}", file=terminal, flush=True)
        print(storable_traceback(error), file=sys.stderr)
        if not isinstance(error, UserCodeError):  # it may still quote a user's code or server
            cause = f"the job raised {type(error).__name__}"
        cause = f"{cause.rstrip('.')}. The traceback is in {log_name}."
    log.error("error: %s", cause)
    return cause
