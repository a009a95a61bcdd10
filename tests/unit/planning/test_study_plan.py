import pytest

from textfocus import TextFocusError
from textfocus.config import load_config
from textfocus.planning.plan import Plan


def runs(study, **config):
    plan = Plan(load_config(config))
    return [(arm["design"], arm["variant"]) for arm in plan.arms(study)], plan


def test_the_rankings_run_serves_a_study_that_has_its_settings():
    studies = {"baselines": {"methods": ["deeplift"], "tokens": ["unk", "mask"]}}
    found, plan = runs("baselines", studies=studies)
    assert found == [("main", "deeplift.baseline-unk"), ("main", "deeplift")]
    assert plan.variant("deeplift.baseline-unk").baseline == "unk"


def test_a_study_never_adds_mosaics_to_the_ranking():
    found, plan = runs("order", methods={"integrated_gradients": {"mosaics": 3}})
    assert found == [("main", "integrated_gradients.more"), ("reversed", "integrated_gradients")]
    assert list(map(plan.mosaic_count, plan.ranking())) == [3]


def test_checks_take_a_named_variant_or_a_method_outside_the_ranking():
    methods = {"mine": {"method": "deeplift", "baseline": "pad"}}
    _, plan = runs("order", methods=methods, studies={"method": "mine"})
    assert {arm["baseline"] for arm in plan.arms("randomised_model")} == {"pad"}
    found, plan = runs("wrong_labels", methods=methods)
    assert found == [("main", "integrated_gradients"), ("wrong", "integrated_gradients")]
    assert [run.variant for run in plan.ranking()] == ["mine"]
    with pytest.raises(TextFocusError, match="Did you mean 'mine'"):
        runs("order", methods=methods, studies={"method": "mein"})


def test_a_study_of_a_task_that_is_switched_off_says_so():
    tasks = {"a": {"model": "m", "data": {"bundled": True}}, "b": False}
    _, plan = runs("order", tasks=tasks, studies={"order": {"mosaics": {"b": 4}}})
    assert "studies.order" in plan.lacks("order")
