import pytest

from textfocus import TextFocusError
from textfocus.core.settings import Settings
from textfocus.methods.own import local_modules
from textfocus.pipeline.jobs import Job, Reason
from textfocus.pipeline.steps.runner import run_job


class Old(Settings):
    size: int = 1
    labels: dict[str, str] = {}  # noqa: RUF012


class Extended(Old):
    added: int = 0


class OtherDefault(Old):
    size: int = 2


@pytest.fixture
def job_with(tmp_path):
    """A job that has run with `Old()`, as it would be described with other settings."""

    def describe(settings, version=1):
        return Job(
            step="core.files.write_text",
            version={"stage": version},
            results=tmp_path,
            outputs={"path": tmp_path / "a.txt"},
            settings={"text": "result", "settings": settings},
            sources=[tmp_path / "source"],
        )

    (tmp_path / "source").write_text("1")
    run_job(describe(Old()))
    return describe


@pytest.mark.parametrize(
    ("settings", "is_current"),
    [
        (Old(), True),
        (Old(size=1), True),
        (Extended(), True),
        (Extended(added=1), False),
        (OtherDefault(), False),
        (OtherDefault(size=1), True),
        (Old(size=2), False),
        (Old(labels={"a": "b"}), False),
    ],
)
def test_only_a_new_setting_with_its_default_keeps_a_result(job_with, settings, is_current):
    job = job_with(settings)
    sent = Job.model_validate_json(job.model_dump_json())
    assert (job.why_outdated() is None) == (sent.why_outdated() is None) == is_current


def test_each_cause_is_named(job_with, tmp_path):
    assert job_with(Old(), version=2).why_outdated() == Reason.VERSION
    (tmp_path / "a.txt").write_text("rasult")
    assert job_with(Old()).why_outdated() == Reason.DAMAGED
    (tmp_path / "source").write_text("22")
    assert job_with(Old()).why_outdated() == Reason.SOURCES


def test_a_later_releases_record_is_not_overwritten(job_with, tmp_path):
    (tmp_path / "records/a.txt.json").write_text('{"format_version": 99}')
    with pytest.raises(TextFocusError, match="Upgrade"):
        job_with(Old()).why_outdated()


@pytest.mark.parametrize("reference", ["tools.method:explain", "tools/method.py:explain"])
def test_an_own_method_has_the_local_modules_that_it_imports(tmp_path, monkeypatch, reference):
    used = {
        "tools/method.py": "import numpy, json, textfocus\nfrom . import near\nimport top",
        "tools/near.py": "def late():\n    from deep.inner import X",
        "tools/__init__.py": "",
        "top.py": "import top, missing\nfrom broken import *",
        "deep/inner.py": "X = 1",
        "broken.py": "def",
    }
    for name, code in (used | {"tools/unused.py": "", "deep/unused.py": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)
    assert set(local_modules(reference)) == {tmp_path / name for name in used}
