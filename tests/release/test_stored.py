"""What the release stored still opens. It is read through private names."""

import json

import polars as pl
import pytest
import yaml

import textfocus
from release import cases
from release.fixtures import FROZEN, differences, unpack
from textfocus.audits import schemas as audits
from textfocus.core.store import Schema
from textfocus.experiments.base import analysis_of
from textfocus.experiments.phrases import records
from textfocus.explanations.records import load_explanation
from textfocus.pipeline.config import load_config
from textfocus.ranking import schemas


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("release"))


def test_every_parquet_file_opens_whole(stored):
    modules = (schemas, records, analysis_of("premise"), analysis_of("stability"), audits)
    readers = {
        one.kind: one
        for one in (one for module in modules for one in vars(module).values())
        if isinstance(one, Schema)
    }
    kinds = set()
    # The audit's tests have other columns now. test_folders.py sees that they are made anew.
    outdated = {stored / "recorded/audit" / f"{name}.parquet" for name in ("effects", "mistakes")}
    for file in set(stored.rglob("*.parquet")) - outdated:
        header = json.loads(pl.read_parquet_metadata(file)["textfocus"])
        written, reader = pl.read_parquet(file), readers[header["kind"]]
        assert reader.read(file).select(written.columns).equals(written), file
        assert list(differences(reader.notes(file), header["notes"])) == []
        kinds.add(header["kind"])
    assert len(kinds) == 14


@pytest.mark.parametrize("file", sorted(FROZEN.glob("configs/*")), ids=lambda file: file.name)
def test_the_configs_of_the_release_load(file):
    given = yaml.safe_load(file.read_text(encoding="utf-8"))
    config = load_config(given)
    assert (list(config.tasks), list(config.methods)) == (
        list(given["tasks"]),
        list(given["methods"]),
    )


@pytest.mark.parametrize(
    ("config", "record"),
    [("config.yaml", "results/run.json"), ("out/textfocus.json", "out/run.json")],
)
def test_a_config_means_what_it_meant(stored, config, record):
    """run.json has the config with every default filled in."""
    meant = json.loads((stored / record).read_text())["config"]
    for given in (yaml.safe_load((stored / config).read_text()), meant):
        found = load_config(given).model_dump(mode="json")
        assert list(differences(found | {"format_version": 1}, meant)) == []


def test_stored_phrase_explanations_open(stored):
    files = sorted(stored.glob("results/explanations/**/*.parquet"))
    assert len(files) == 7
    for record in pl.concat(map(pl.read_parquet, files))["explanation"]:
        written, explanation = json.loads(record), load_explanation(record)
        assert (explanation.text, explanation.target) == (written["text"], written["target"])
        for column, name in enumerate(written["classes"]):
            one = explanation.for_class(name)
            assert [one.output, one.baseline_output] == [end[column] for end in written["ends"]]
            assert [[(p.label, p.value, p.stderr) for p in level] for level in one.levels] == [
                [(g["label"], g["values"][column], g["stderr"][column]) for g in level]
                for level in written["groups"]
            ]
        assert explanation.to_html().lower().startswith("<!doctype html>")


def test_the_api_scores_stored_attributions_as_the_release_did(stored):
    def read(pattern):
        return pl.concat(map(pl.read_parquet, sorted(stored.glob(f"results/{pattern}.parquet"))))

    attributions = read("attributions/reviews/main/integrated_gradients/*")
    found = textfocus.score(attributions, read("mosaics/reviews/main/*"))
    frozen = read("scores/reviews/main/integrated_gradients").drop("tokens")
    assert list(differences(cases.columns_of(found), cases.columns_of(frozen))) == []
