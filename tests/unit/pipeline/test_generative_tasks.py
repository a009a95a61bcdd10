import pytest

from textfocus import TextFocusError
from textfocus.pipeline.config import load_config
from textfocus.pipeline.plan import Plan

TEXTS = {"model": "m", "data": {"bundled": True}}
ASKED = TEXTS | {"questions": True}
PROMPTED = TEXTS | {"template": "{text}", "label_words": ["bad", "good"]}
OWN = {"method": "mine:own"}
TASKS = {"texts": TEXTS, "prompted": PROMPTED, "asked": ASKED}


def plan_of(tasks=TASKS, **config):
    return Plan(load_config({"tasks": tasks, **config}))


def test_every_task_has_every_method_and_its_own_controls():
    methods = {"occlusion": {}, "own": OWN}
    arms = plan_of(methods=methods).ranking
    assert {task: [arm.variant for arm in arms if arm.task == task] for task in TASKS} == {
        "texts": ["occlusion", "own", "random", "lexicon", "paint"],
        "prompted": ["occlusion", "own", "random", "lexicon", "paint"],
        "asked": ["occlusion", "own", "random", "paint", "overlap"],
    }
    assert [arm.task for arm in arms if arm.baseline] == ["texts"]


@pytest.mark.parametrize(
    ("tasks", "methods", "message"),
    [
        ({"a": TEXTS | {"template": "{text}"}}, ["lime"], "needs both"),
        (
            {"a": ASKED | {"design": {"size": 2}}},
            ["lime"],
            "`design` is not for a task of questions",
        ),
        ({"a": PROMPTED | {"label_words": [True, False]}}, ["lime"], "put them in quotes"),
    ],
)
def test_what_cannot_run_is_refused(tasks, methods, message):
    with pytest.raises(TextFocusError, match=message):
        plan_of(tasks, methods=methods)


def test_an_experiment_skips_the_tasks_that_it_does_not_fit_unless_they_are_named():
    experiments = plan_of().experiments
    assert set(experiments["premise"].tasks()) == set(TASKS)
    assert set(experiments["order"].tasks()) == {"texts", "prompted"}
    assert set(experiments["baselines"].tasks()) == set(experiments["runtime"].tasks()) == {"texts"}
    named = plan_of(studies={"order": {"mosaics": {"asked": 4}}}).experiments["order"]
    assert "does not apply to the task asked" in named.obstacle()
    assert "give it a classifier" in plan_of({"asked": ASKED}).experiments["shortcuts"].obstacle()
