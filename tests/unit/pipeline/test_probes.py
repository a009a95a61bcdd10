"""A changed model is noticed, and noise, rounding and other rows are no change."""

import shutil

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file, save_file

from textfocus.core.errors import RunError, TextFocusError
from textfocus.core.hashes import checksum
from textfocus.models.wrappers import as_model
from textfocus.pipeline.behaviour import probes_file, read_probes
from textfocus.pipeline.digests import model_identity
from textfocus.pipeline.steps.fetch_model import fetch_model
from textfocus.pipeline.steps.probe_model import probe_model, unchanged
from textfocus.ranking.task_models import load_model
from textfocus.tasks.model_files import Hardware

WORDS = [first + second for first in "bcdfg" for second in "aeiou"]
WEIGHTS = dict(zip(WORDS, np.random.default_rng(0).normal(size=len(WORDS)), strict=True))
TEXTS = [" ".join(words) for words in np.random.default_rng(1).choice(WORDS, (400, 5))]


def linear(weights=WEIGHTS, noise=0.0, seed=0):
    draws = np.random.default_rng(seed)
    return lambda texts: [
        sum(map(weights.get, text.split())) + noise * draws.normal() for text in texts
    ]


@pytest.fixture
def model_file(tmp_path):
    (tmp_path / "mine.py").touch()
    source = f"{tmp_path / 'mine.py'}:score"
    fetch_model("mine", source, None, False, tmp_path / "model.json")
    return tmp_path / "model.json"


def probe(model_file, model, texts=TEXTS[:300], sources=()):
    """Run the step, and give the identity that the model then has."""
    folder, checksums = model_file.parent, {path: checksum(path) for path in sources}
    pl.DataFrame({"text": texts}).write_parquet(rows := folder / "rows.parquet")
    probe_model(as_model(model), model_file, rows, folder, checksums, "a", probes_file(model_file))
    return model_identity(model_file)


@pytest.mark.parametrize("word", WORDS[::6])
def test_a_new_weight_of_one_word_is_another_model(model_file, word):
    assert probe(model_file, linear()) != probe(model_file, linear(WEIGHTS | {word: 0.3}))


def test_rounding_and_appended_rows_are_the_same_model(model_file):
    rounded = {word: float(np.float16(weight)) for word, weight in WEIGHTS.items()}
    assert probe(model_file, linear()) == probe(model_file, linear(rounded), TEXTS)


def test_small_steps_add_up(model_file):
    steps = ({w: one * (1 + 1e-3 * step) for w, one in WEIGHTS.items()} for step in range(5))
    found = [probe(model_file, linear(weights)) for weights in steps]
    assert found[0] == found[1] != found[-1]


def test_noise_is_no_change_but_hides_no_large_one(model_file):
    first = probe(model_file, linear(noise=0.1))
    for seed in range(1, 20):
        with unchanged(as_model(linear(noise=0.1, seed=seed)), model_file):
            assert probe(model_file, linear(noise=0.1, seed=100 + seed)) == first
    assert probe(model_file, linear(WEIGHTS | {"ba": 3}, noise=0.1)) != first


def test_a_row_that_the_model_refuses_is_no_probe(model_file):
    def choosy(texts):
        if any("ba" in text for text in texts):
            raise TextFocusError("not that")
        return linear()(texts)

    assert probe(model_file, choosy) == probe(model_file, choosy)
    assert 30 < len(read_probes(probes_file(model_file)).behaviour.outputs) < 64


def test_a_file_that_a_function_reads_is_part_of_it_and_one_that_it_writes_is_not(model_file):
    files = weights, log = model_file.with_name("weights"), model_file.with_name("log")
    for file in files:
        file.write_text("1")

    def logging(texts):
        log.write_text(log.read_text() + "1")
        return linear()(texts)

    first = probe(model_file, logging, sources=files)
    assert probe(model_file, logging, sources=files) == first
    weights.write_text("2")
    assert probe(model_file, logging, sources=files) != first


def test_a_function_that_changes_during_a_job_is_refused_and_probed_again(model_file):
    weights = dict(WEIGHTS)
    probe(model_file, linear(weights))
    with pytest.raises(RunError, match="changed"), unchanged(as_model(linear(weights)), model_file):
        weights["ba"] += 1
    assert read_probes(probes_file(model_file)).packages != "a"


def test_weights_that_are_replaced_around_a_job_are_refused(tiny_model, tmp_path):
    folder, model_file = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "model.json"
    fetch_model("tiny", str(folder), None, False, model_file)
    first = load_model(model_file, Hardware(device="cpu", threads=1))
    probe(model_file, first)

    def replace(shift):
        weights = load_file(tiny_model / "model.safetensors")
        weights["classifier.bias"][0] += shift
        save_file(weights, tmp_path / "new", {"format": "pt"})
        (tmp_path / "new").replace(folder / "model.safetensors")

    with pytest.raises(RunError, match="changed"), unchanged(first, model_file):
        replace(1)
    second = load_model(model_file, Hardware(device="cpu", threads=1))
    shutil.copyfile(tiny_model / "model.safetensors", tmp_path / "new")
    (tmp_path / "new").replace(folder / "model.safetensors")
    with pytest.raises(RunError, match="changed"), unchanged(second, model_file):
        pytest.fail("the files are as they were, but the loaded weights are not")
    with unchanged(first, model_file):
        pass
