"""Pairs, a function and long texts, from their files to a verdict."""

import json

import numpy as np
import polars as pl
import pytest

import textfocus
from textfocus.cli import main, workflow
from textfocus.methods.registry import method_settings
from textfocus.models.wrappers import as_model
from textfocus.pipeline.digests import model_digest
from textfocus.pipeline.steps.inference import attribute_mosaics
from textfocus.ranking import schemas
from tiny_models import SAMPLE, random_model

TEXTS = [text for text, _ in SAMPLE]
# Linear in the words, with its weights in a file beside it.
MODULE = """
import json, re

with open("weights.json") as file:
    WEIGHTS = json.load(file)

def score(texts):
    return [sum(WEIGHTS[word] for word in re.findall("[a-z]+", text)) for text in texts]
"""


def write_function(folder):
    random, words = np.random.default_rng(0), [a + b for a in "bcdfg" for b in "aeiou"]
    (folder / "mine.py").write_text(MODULE)
    (folder / "weights.json").write_text(json.dumps({word: random.normal() for word in words}))
    lines = (" ".join(random.choice(words, 5)) for _ in range(300))
    (folder / "texts.txt").write_text("\n".join(lines))


def save_model(folder, **settings):
    for part in random_model("bert", **settings):
        part.save_pretrained(folder)
    return str(folder)


def test_pairs_and_a_function_get_verdicts(bare):
    write_function(bare.folder)
    pl.DataFrame({"query": TEXTS[:60], "passage": TEXTS[60:120]}).write_csv(bare.folder / "p.csv")
    pairs = {"file": "p.csv", "text_column": "query", "pair_column": "passage"}
    tasks = {
        "pairs": {"model": save_model(bare.folder / "m", num_labels=1), "data": pairs},
        "function": {"model": "mine:score", "data": "texts.txt"},
    }
    tasks = {name: task | {"mosaics": 20} for name, task in tasks.items()}
    config = {"threads": 1, "tasks": tasks, "methods": ["occlusion"]}
    (bare.folder / "test.json").write_text(json.dumps(config))
    bare.snakemake()

    verdicts = json.loads((bare.results / "verdict.json").read_text())["tasks"]
    assert [one["judged_on"] for one in verdicts.values()] == ["single inputs", "mosaics"]
    assert verdicts["function"]["best"]["word_test"] == pytest.approx(1)
    board = bare.table("leaderboard").filter(task="pairs")
    assert (board["textfocus"].count(), board["variant"][0]) == (0, "occlusion")
    mosaics = pl.read_parquet(bare.results / "mosaics/pairs/main/0-50.parquet")
    assert (mosaics["token_types"].list.max() == 1).all()
    report = (bare.results / "report.html").read_text(encoding="utf-8")
    assert "Pairs cannot be joined" in report
    assert "texts with a high score against" in report

    (bare.folder / "weights.json").write_text("{}")
    assert bare.jobs()["probe_model"] == 1


def test_long_texts_are_judged_as_single_inputs_unasked(tmp_path, capfd):
    texts = [" ".join(TEXTS[start : start + 12]) for start in range(0, 180, 3)]
    pl.DataFrame({"text": texts}).write_csv(tmp_path / "long.csv")
    model = save_model(tmp_path / "model", max_position_embeddings=64)
    arguments = ["--model", model, "--data", tmp_path / "long.csv", "--out", tmp_path / "out"]
    main(["run", *map(str, arguments), "--methods", "deeplift_full", "--mosaics", "20"])
    printed = " ".join(" ".join(capfd.readouterr()).split())
    assert "takes --mosaic-size 1" in printed
    assert "60 of the 60 rows read are longer" in printed
    [verdict] = json.loads((tmp_path / "out/verdict.json").read_text())["tasks"].values()
    assert verdict["judged_on"] == "single inputs"
    assert "TextFocus" not in printed + (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_function_gets_the_methods_that_it_can_run(tmp_path, monkeypatch, capsys):
    write_function(tmp_path)
    monkeypatch.chdir(tmp_path)
    configs = []
    monkeypatch.setattr(workflow, "run_workflow", lambda config, *_: configs.append(config))
    command = ["run", "--model", "mine:score", "--data", "texts.txt", "--out", "out"]
    main(command)
    [config] = configs
    assert config["tasks"]["data"]["model"] == "mine.py:score"
    counts = {name: method["mosaics"] for name, method in config["methods"].items()}
    assert counts == {"occlusion": 20, "lime": 20, "kernel_shap": 20}
    assert "experiments" not in config
    assert main([*command, "--methods", "deeplift_full"])
    assert "Use one of: lime, occlusion" in capsys.readouterr().err


def test_another_function_of_the_same_module_is_another_model():
    model = {"sha256": "0", "trust_remote_code": False}
    first, second = (model_digest(model | {"source": f"mine.py:{name}"}) for name in "ab")
    assert first != second


def test_a_job_fits_limes_lasso_to_a_functions_small_scores(tmp_path):
    def score(texts):
        return [0.001 * text.count("e") for text in texts]

    mosaics = textfocus.build_mosaics(score, pl.DataFrame({"text": TEXTS}), 1)
    schemas.MOSAICS.write(mosaics, files := tmp_path / "mosaics.parquet")
    stored, out = method_settings("lime", {}).model_dump(), tmp_path / "values.parquet"
    attribute_mosaics(as_model(score), [files], stored, 0, "task", "lime", 0, 1, out)
    expected = textfocus.attribute(score, mosaics, "lime")["values"][0]
    assert pl.read_parquet(out)["values"][0].to_list() == expected.to_list()
    assert expected.abs().max() > 0
