import json
import re
from pathlib import Path

import pytest
import yaml

from textfocus import TextFocusError
from textfocus.pipeline.config import Config, load_config
from textfocus.pipeline.config_reference import reference, schema

FOLDER = Path(__file__).parents[3] / "config"
TASK = {"model": "m", "data": "d.csv"}


def read(name):
    return yaml.safe_load((FOLDER / name).read_text())


def test_the_default_file_holds_the_defaults():
    assert load_config(read("config.yaml")) == Config(
        experiments=["randomised_model", "premise", "stability", "variance", "runtime"], threads=1
    )


def test_the_schema_and_the_reference_are_current():
    """To mend this: PYTHONPATH=workflow python -m textfocus.pipeline.config_reference config"""
    assert json.loads((FOLDER / "schema.json").read_text()) == schema()
    assert (FOLDER / "README.md").read_text().endswith(reference())


@pytest.mark.parametrize("name", ["config.yaml", "laptop.yaml", "paper.yaml"])
def test_shipped_configs_pass_the_schema_and_survive_being_recorded(name):
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.validate(read(name), schema())
    config = load_config(read(name))
    assert load_config(config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sead": 1}, "unknown key 'sead'. Did you mean 'seed'?"),
        ({"methods": {"integrated_gradient": {}}}, "Did you mean 'integrated_gradients'?"),
        (
            {"methods": {"deeplift": {"baseline": "msk"}}},
            "deeplift: unknown baseline 'msk'. Did you mean 'mask'?",
        ),
        ({"methods": {"lime": {"sample": 5}}}, "Did you mean 'samples'?"),
        ({"methods": {"lime": {"baseline": "unk"}}}, "lime: unknown key 'baseline'"),
        (
            {"methods": {"lime": {"samples": "many"}}},
            "lime.samples: Input should be a valid integer",
        ),
        ({"methods": {"lime": False}}, "methods: name at least one."),
        (
            {"tasks": {"t": TASK | {"mosiacs": 3}}},
            "tasks.t: unknown key 'mosiacs'. Did you mean 'mosaics'?",
        ),
        ({"tasks": {"t": TASK | {"design": {"size": 3}}}}, "use 2 or 4, not 3"),
        ({"tasks": {"t": {"model": "m"}}}, "tasks.t.data: this key is required."),
        ({"tasks": {"t": TASK | {"data": {}}}}, "give `file` or `dataset`"),
        ({"tasks": {"t": TASK | {"labels": {True: "good"}}}}, "put them in quotes"),
        ({"tasks": {"../t": TASK}}, "names a folder"),
        ({"experiments": ["runtim"]}, "Did you mean 'runtime'?"),
        ({"grammar": {"budget": "fast"}}, "quick or standard, not 'fast'"),
        ({"studies": {"order": {"mosaics": {"sampel": 3}}}}, "studies.order.mosaics 'sampel'"),
        ({"methods": {"lime": {"mosaics": {"sampel": 3}}}}, "Did you mean 'sample'?"),
        ({"studies": {"baselines": {"tokens": ["unk", "msk"]}}}, "Did you mean 'mask'?"),
        ({"studies": {"baselines": {"tokens": ["unk", "UNK"]}}}, "has 'unk' twice"),
        ({"studies": {"baselines": {"mosaics": 1}}}, "give at least 2"),
        ({"studies": {"stability": {"sizes": [1]}}}, "sizes of 2 or more"),
        ({"format_version": 3}, "upgrade"),
    ],
)
def test_a_mistake_gets_one_line(given, message):
    with pytest.raises(TextFocusError, match=re.escape(message)) as caught:
        load_config(given)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("spelling", ["mask", "MASK", "[MASK]", ["MASK"]])
def test_a_named_variant_takes_a_baseline_in_any_spelling(spelling):
    given = {"methods": {"ig_mask": {"method": "integrated_gradients", "baseline": spelling}}}
    variant = load_config(given).methods["ig_mask"]
    assert (variant.method, variant.baseline) == ("integrated_gradients", "mask")


@pytest.mark.parametrize(
    "methods", [["lime"], {"lime": None, "gradient": False, "deeplift": "false"}]
)
def test_methods_can_be_listed_or_switched_off(methods):
    assert list(load_config({"methods": methods}).methods) == ["lime"]
