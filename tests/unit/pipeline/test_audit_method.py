import pytest

from textfocus import TextFocusError
from textfocus.core.files import write_json
from textfocus.pipeline.audit_jobs import AuditJobs
from textfocus.pipeline.config import load_config
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.steps.audit_method import choose_method

MODEL = {"name": "a", "source": "/old/mine.py:score", "sha256": "1", "trust_remote_code": False}
RANKED = {"method": "occlusion", "baseline": "pad"}
TASK = {"model": "org/model", "data": {"bundled": True}}


def choose(folder, model=MODEL, best="best", ranked=RANKED, stored=MODEL):
    config = {"methods": {"best": ranked | {"mosaics": 5}}}
    write_json(folder / "run.json", {"tasks": {"t": {"model": stored}}, "config": config})
    write_json(folder / "verdict.json", {"tasks": {"t": {"best": best and {"variant": best}}}})
    return choose_method(None, model, "occlusion", folder, "other")


def test_the_verdict_holds_for_the_same_model_in_another_place(tmp_path):
    assert (
        choose(tmp_path, MODEL | {"name": "b", "source": "/new/mine.py:score"}).settings == RANKED
    )


def test_a_verdict_holds_though_its_release_noted_less_of_the_model(tmp_path):
    stored = MODEL | {"source": "org/model"}
    model = stored | {"task": "classification", "bytes": 1, "family": "bert"}
    assert choose(tmp_path, model, stored=stored).settings == RANKED


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model": MODEL | {"sha256": "2"}}, "for another model"),
        ({"model": MODEL | {"source": "/old/mine.py:other"}}, "for another model"),
        ({"best": None}, "names no method"),
        ({"ranked": {"method": "imported"}}, "names a file"),
    ],
)
def test_a_verdict_that_does_not_apply_is_passed_over_aloud(tmp_path, change, reason):
    choice = choose(tmp_path, **change)
    assert choice.settings == {"method": "occlusion"}
    assert reason in choice.reason


def plan_of(**config):
    return AuditJobs(Plan(load_config(config)))


def test_one_of_several_tasks_must_be_named():
    tasks = {"a": TASK, "b": TASK | {"fine_tune": {"data": {"bundled": True}}}}
    with pytest.raises(TextFocusError, match="one of a, b"):
        plan_of(tasks=tasks).model_file()
    with pytest.raises(TextFocusError, match=r"unknown task in audit\.task"):
        plan_of(tasks=tasks, audit={"task": "c"})
    assert plan_of(tasks=tasks, audit={"task": "b"}).model_file().name == "fine_tuned.json"


def test_a_named_entry_brings_its_settings_and_the_runs_config_stays_the_same():
    methods = {"quick": {"method": "lime", "samples": 50, "mosaics": 3}}
    settings = plan_of(methods=methods, audit={"method": "quick"}).planning_settings()
    assert settings["method"] == {"method": "lime", "samples": 50}
    assert load_config({"audit": {"words": 5}}).model_dump() == load_config({}).model_dump()
