"""A job's attempts, with steps of the library that need no model."""

import io
import logging

import pytest

from textfocus.pipeline.attempts import attempt
from textfocus.pipeline.jobs import Job
from textfocus.pipeline.run_state import RunState

ARM = "task/main/mine"


@pytest.fixture
def state(tmp_path):
    return RunState(tmp_path / "run")


@pytest.fixture
def start(tmp_path, state):
    def start(name, number=1, text="result", **fields):
        job = Job(
            step="core.files.write_text",
            version={},
            results=tmp_path,
            outputs={"path": tmp_path / name},
            settings={"text": text},
            **fields,
        )
        (log_file := tmp_path / "log").touch()
        return attempt(job, number, state, log_file, terminal := io.StringIO()), terminal.getvalue()

    return start


def test_a_job_whose_record_fits_writes_nothing_unless_it_is_required(start, state, tmp_path):
    start("a")
    first = (tmp_path / "a").stat().st_ino
    start("a")
    assert (tmp_path / "a").stat().st_ino == first
    state.require(tmp_path / "a")
    start("a")
    assert (tmp_path / "a").stat().st_ino != first
    assert not state.is_required(tmp_path / "a")


def test_a_method_is_given_up_after_its_retries_with_what_needs_it(
    start, state, tmp_path, capsys, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("textfocus"), "propagate", True)
    state.allow_retries(1)
    tries = [start("shard", number, ["sk-FAKE"], arm=ARM) for number in (1, 2, 3)]
    assert [status for status, _ in tries] == [1, 1, 0]
    assert "sk-FAKE" in tries[0][1]
    [cause] = state.failed_methods().values()
    assert cause.startswith("the job raised ValidationError")
    assert "sk-FAKE" not in f"{cause} {capsys.readouterr()} {caplog.text}"

    start("derived", arm=f"{ARM}.other-seed")
    start("scores", inputs={"attributions": [tmp_path / "shard"]})
    start("other", arm="task/main/theirs")
    assert {path.name for path in state.placeholders()} == {"shard", "derived", "scores"}
    assert [file.name for file in (tmp_path / "records").iterdir()] == ["other.json"]


def test_a_file_that_cannot_be_written_is_no_fault_of_the_method(start, state, tmp_path):
    (tmp_path / "folder").touch()
    assert start("folder/shard", arm=ARM)[0] == 1
    (tmp_path / "folder").unlink()
    assert start("folder/shard", 2, arm=ARM)[0] == 0
    assert state.cause_to_stop().startswith("cannot write folder/shard")
    assert start("tables")[0] == 1
