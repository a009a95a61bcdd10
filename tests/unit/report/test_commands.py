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

MODEL = {"source": "my 'model' $HOME", "trust_remote_code": False, "revision": "v2"}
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


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "lime", "lasso": 0.001, "standardise": True, "output": "probability"},
        {"method": "integrated_gradients", "baseline": "pad", "max_nodes": 9},
    ],
)
def test_explain_gets_the_settings_that_were_ranked(settings):
    given = {"methods": {"mine": settings | {"mosaics": 3}}}
    command = INSTALLED.explain(MODEL, dumped(given)["methods"]["mine"], ["Your text."])
    explain.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args(shlex.split(command)[2:])
    assert (args.model, args.revision, args.text) == (MODEL["source"], "v2", "Your text.")
    ranked = Plan(load_config(given)).variant("mine")
    assert make_request(args.method, **explain._settings(args)).settings == ranked


@pytest.mark.parametrize(
    "variant", [{"method": "imported", "file": "a.parquet"}, {"method": "a:b", "options": {"c": 1}}]
)
def test_no_command_is_printed_that_would_drop_a_setting(variant):
    assert INSTALLED.explain(MODEL, variant, ["Your text."]) is None
