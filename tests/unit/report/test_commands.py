import argparse
import shlex

import pytest
from snakemake.cli import parse_config
from snakemake.utils import update_config

from textfocus.cli import explain
from textfocus.explanations.request import make_request
from textfocus.pipeline.config import load_config
from textfocus.pipeline.plan import Plan
from textfocus.report.commands import BY_COMMAND, BY_MAKE, Invocation
from textfocus.report.explain_call import ExplainCall

MODEL = {"source": "my 'model' $HOME", "trust_remote_code": False, "commit": "0" * 40}
INSTALLED = Invocation(tool="textfocus", program=["textfocus"])


def dumped(given):
    return load_config(given).model_dump(mode="json", exclude_none=True)


@pytest.fixture
def snakemake_with(monkeypatch):
    for name in (BY_COMMAND, BY_MAKE):
        monkeypatch.delenv(name, raising=False)

    def started(arguments, given):
        monkeypatch.setattr("sys.argv", ["snakemake", *shlex.split(arguments)])
        return Invocation.of_workflow(given)

    return started


def test_flags_for_one_occasion_are_not_repeated(snakemake_with):
    started = snakemake_with("ranking -F -c4 --use-conda -R score -C seed=1 'results=a b' -k", {})
    assert started.again(dumped({"experiments": ["premise"]}), ["premise", "order"]) == (
        "snakemake order all --cores 4 --use-conda --config seed=1 'results=a b'"
    )


@pytest.mark.parametrize(
    "methods",
    [
        {},
        {"methods": ["lime", "gradient"]},
        {"methods": {"lime": None, "gradient": {"mosaics": 2}}},
        {"methods": {"lime": {"mosaics": {"a": 3, "b": 4}, "samples": 9}, "gradient": {}}},
    ],
)
@pytest.mark.parametrize("mosaics", [6, 30])
def test_more_mosaics_reach_the_method_and_lose_no_other(snakemake_with, methods, mosaics):
    task = {"model": "m", "data": {"bundled": True}, "mosaics": mosaics}
    given = {"tasks": {"a": task, "b": dict(task)}, **methods}
    before = Plan(load_config(given))
    command = snakemake_with("", given).again(dumped(given), [], {"a": {"lime": 20}})
    update_config(given, parse_config(shlex.split(command)[2:]))
    after = Plan(load_config(given))
    assert after.mosaic_count("a/main/lime") >= 20
    for old, new in zip(before.ranking, after.ranking, strict=True):
        assert (new.key, after.variant(new.variant)) == (old.key, before.variant(old.variant))
        assert new.mosaics >= old.mosaics


def test_more_mosaics_for_a_costly_method_do_not_shrink_the_run():
    started = INSTALLED.model_copy(update={"arguments": ["run", "--experiments=order"]})
    config = {"experiments": ["order"], "tasks": {"data": {"mosaics": 50}}}
    assert started.again(config, ["order"], {"data": {"lime": 20}}) == (
        "textfocus run --mosaics 50 --experiments order"
    )


def test_the_sentiment_trees_make_a_config_that_holds(snakemake_with):
    given, trees = {"grammar": {"budget": 9}}, {"file": "resources/dev.txt", "task": "sample"}
    command = snakemake_with("", given).again(dumped(given), ["phrase_evaluation"], trees=trees)
    assert command.startswith("snakemake phrase_evaluation all --config ")
    update_config(given, parse_config(shlex.split(command)[4:]))
    grammar = load_config(given).grammar
    assert (grammar.budget, grammar.sentiment_trees.file) == (9, trees["file"])


@pytest.mark.parametrize(
    ("arguments", "install", "explain"),
    [
        ("", "pip install .", "textfocus explain"),
        ("-s code/Snakefile -d 'a b'", "pip install code/", "(cd 'a b' && textfocus explain)"),
    ],
)
def test_after_snakemake_the_command_is_textfocus(snakemake_with, arguments, install, explain):
    started = snakemake_with(arguments, {})
    assert (started.install, started.textfocus(["explain"])) == (install, explain)
    assert INSTALLED.install is None


def call_for(settings, model=MODEL, **task):
    task = {"model": "m", "data": "rows.csv", "revision": "v2", **task}
    config = dumped({"tasks": {"a": task}, "methods": {"mine": settings | {"mosaics": 3}}})
    run = {"config": config, "tasks": {"a": {"model": model, "tally": {}}}}
    row = {"variant": "mine", "method": settings["method"], "baseline": settings.get("baseline")}
    return ExplainCall.of_ranked(run, "a", row)


def python_arguments(call, monkeypatch):
    calls = []
    monkeypatch.setattr("textfocus.explain", lambda *given, **named: calls.append((given, named)))
    exec(call.python(), {})
    return calls[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "lime", "lasso": 0.001, "standardise": True, "output": "probability"},
        {"method": "integrated_gradients", "baseline": "pad", "max_nodes": 9},
    ],
)
def test_both_forms_of_explain_get_the_settings_that_were_ranked(settings, monkeypatch):
    call = call_for(settings)
    explain.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args(call.arguments()[1:])
    assert (args.model, args.revision, args.text) == (MODEL["source"], "v2", "Your text.")
    ranked = load_config({"methods": {"mine": settings}}).methods["mine"]
    assert make_request(args.method, **explain._settings(args)).settings == ranked.for_explaining()
    given, named = python_arguments(call, monkeypatch)
    assert (given[:2], named.pop("revision")) == ((MODEL["source"], "Your text."), "v2")
    assert {"method": given[2], **named} == settings


def test_a_prompt_and_a_pair_reach_both_forms(monkeypatch):
    prompt = {"template": "{text}\nGood?", "label_words": [("no", "a"), ("yes", "b")]}
    call = call_for({"method": "lime"}, MODEL | prompt, data={"file": "a", "pair_column": "b"})
    assert shlex.join(call.arguments()).endswith(
        "--template '{text}\\nGood?' --label-words no=a,yes=b "
        "'Your text.' --pair 'Its second text.'"
    )
    given, named = python_arguments(call, monkeypatch)
    assert given[1] == ("Your text.", "Its second text.")
    assert (named["template"], named["label_words"]) == ("{text}\nGood?", {"no": "a", "yes": "b"})


def test_no_command_is_printed_that_would_drop_a_setting(monkeypatch):
    assert call_for({"method": "imported", "file": "a.parquet"}) is None
    call = call_for({"method": "a:b", "options": {"c": 1}})
    assert call.arguments() is None
    assert python_arguments(call, monkeypatch)[1]["options"] == {"c": 1}
