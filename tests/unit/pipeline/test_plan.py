import pytest

from textfocus import TextFocusError
from textfocus.pipeline.config import load_config
from textfocus.pipeline.plan import Plan


def runs(study, **config):
    plan = Plan(load_config(config))
    return [(arm.design, arm.variant) for arm in plan.experiments[study].arms], plan


def test_the_rankings_run_serves_a_study_that_has_its_settings():
    studies = {"baselines": {"methods": ["deeplift"], "tokens": ["unk", "mask"]}}
    found, plan = runs("baselines", studies=studies)
    assert found == [("main", "deeplift.baseline-unk"), ("main", "deeplift")]
    assert plan.variant("deeplift.baseline-unk").baseline == "unk"


def test_a_study_never_adds_mosaics_to_the_ranking():
    found, plan = runs("order", methods={"integrated_gradients": {"mosaics": 3}})
    assert found == [("main", "integrated_gradients.more"), ("reversed", "integrated_gradients")]
    assert [plan.mosaic_count(arm.key) for arm in plan.ranking] == [3, 20, 20, 20]


def test_checks_take_a_named_variant_or_a_method_outside_the_ranking():
    methods = {"mine": {"method": "deeplift", "baseline": "pad"}}
    _, plan = runs("order", methods=methods, studies={"method": "mine"})
    assert {arm.baseline for arm in plan.experiments["randomised_model"].arms} == {"pad"}
    found, plan = runs("wrong_labels", methods=methods)
    assert found == [("main", "integrated_gradients"), ("wrong", "integrated_gradients")]
    assert [run.variant for run in plan.ranking] == ["mine", "random", "lexicon", "paint"]
    with pytest.raises(TextFocusError, match="Did you mean 'mine'"):
        runs("order", methods=methods, studies={"method": "mein"})


def test_a_study_of_a_task_that_is_switched_off_says_so():
    tasks = {"a": {"model": "m", "data": {"bundled": True}}, "b": False}
    _, plan = runs("order", tasks=tasks, studies={"order": {"mosaics": {"b": 4}}})
    assert "studies.order" in plan.experiments["order"].missing_config()


def test_each_method_meets_the_randomised_model_on_no_more_than_its_prefix():
    methods = {"integrated_gradients": {}, "lime": {"mosaics": 3}, "deeplift": {}}
    _, plan = runs("order", methods=methods)
    arms = [arm for arm in plan.experiments["randomised_model"].arms if arm.randomised]
    assert {arm.method: arm.mosaics for arm in arms} == {
        "integrated_gradients": 10,
        "lime": 3,
        "deeplift": 5,
    }
    assert [arm.variant for arm in plan.experiments["seeds"].arms] == [
        "lime",
        "lime.repeat-1",
        "lime.repeat-2",
    ]


def test_the_controls_names_are_theirs():
    _, plan = runs("order", methods=["random", "lime"])
    assert [run.variant for run in plan.ranking] == ["lime", "random", "lexicon", "paint"]


def test_a_failed_arm_takes_only_its_own_group_and_what_derives_from_it():
    config = load_config({"methods": ["integrated_gradients", "lime", "deeplift"]})

    def left(failed):
        plan = Plan(config, {f"sample/main/{failed}": "a cause"})
        checked = plan.experiments["randomised_model"].arms
        return [arm.method for arm in plan.ranking[:-3]], [arm.method for arm in checked[::2]]

    others = ["integrated_gradients", "deeplift"]
    assert left("lime") == (others, others)
    assert left("lime.randomise_model-true") == (list(config.methods), others)


def test_a_method_of_ones_own_may_be_called_paint():
    plan = Plan(load_config({"methods": {"paint": {"method": "mine:paint"}}}))
    methods = {arm.variant: arm.method for arm in plan.ranking}
    assert (methods["paint_own"], methods["paint"]) == ("mine:paint", "paint")
