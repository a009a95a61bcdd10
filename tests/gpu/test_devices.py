"""A GPU's tests skip where torch finds none. The simulated device holds tensors' places there."""

import os
import subprocess
import sys
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForQuestionAnswering

import textfocus
from random_generators import GENERATORS, random_generator, stock_log_probability, subword_tokenizer
from simulated_device import simulated_device
from textfocus.core.locks import GPU_LOCKS
from textfocus.data import BUNDLED_SAMPLE
from textfocus.methods.registry import METHODS
from textfocus.models.wrappers import load
from tiny_embedders import random_embedder
from tiny_models import FAMILIES, random_model
from tiny_tagger import sentences, trained_tagger

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")
CONTEXT = " ".join(f"Part {number} is {'long ' * number}here." for number in range(8))
ASKED = {"question": "Who?", "answer": "Voss did. Yes."}
# GradientSHAP's noise comes from the device's own generator, so it is switched off.
SETTINGS = {
    **{name: {} for name in ("gradient", "gradient_x_activation", "deeplift", "deeplift_full")},
    **{name: {} for name in ("integrated_gradients", "occlusion")},
    "gradient_shap": {"noise": 0, "max_samples": 4},
    "lime": {"lasso": 0.001},
    "kernel_shap": {"samples": 200},
}


GPUS = [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)]


@pytest.fixture(params=GPUS)
def gpu(request):
    return request.param


@pytest.fixture(params=[*GPUS, "simulated"])
def device(request):
    with simulated_device() if request.param == "simulated" else nullcontext(request.param) as name:
        yield name


def reader(_):
    classifier, tokenizer = random_model("bert")
    model = AutoModelForQuestionAnswering.from_config(classifier.config)
    return (model, tokenizer), "The film is warm. The soup is dull.", {"question": "What is warm?"}


def tagger(_):
    text = " ".join(word for word, _ in max(sentences(5), key=len))
    return deepcopy(trained_tagger()), text, {}


def embedder(folder):
    return (random_embedder(folder, dense=True), None), ("a warm film", "The film is dull."), {}


def zero_shot(_):
    names = dict(enumerate(["contradiction", "neutral", "entailment"]))
    parts = random_model("bert", id2label=names, label2id={name: n for n, name in names.items()})
    return parts, "A warm film.", {"classes": ["film", "soup"], "zero_shot": True}


def pair(_):
    return random_model("bert"), ("A warm film.", "Dull soup."), {}


def prompted(_):
    prompt = {"template": "{text} Good? Answer:", "label_words": ["good", "bad"]}
    return random_generator("gpt2", subword_tokenizer("gpt2")), "A warm film.", prompt


def values(classifier, mosaics, method, **settings):
    table = textfocus.attribute(classifier, mosaics, method, **settings)
    return np.concatenate(table["values"].to_list())


def test_auto_takes_the_gpu(gpu, tiny_model):
    assert textfocus.Classifier.load(tiny_model).device.type == gpu


def test_the_simulated_device_refuses_what_a_gpu_refuses():
    with simulated_device() as device:
        there = torch.ones(2, device=device)
        assert (there[torch.tensor([0])] + torch.tensor(1)).cpu().numpy() == [2]
        for mistake in (
            there.numpy,
            lambda: there + torch.ones(2),
            lambda: torch.ones(2)[there > 0],
        ):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_agree_with_the_cpu(device, family):
    sequences = [np.arange(5, 5 + length) for length in (3, 9, 9, 20)]
    found, expected = (
        textfocus.Classifier(*random_model(family), device=name).outputs(sequences)
        for name in (device, "cpu")
    )
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", SETTINGS)
def test_attributions_agree_with_the_cpu(device, method, tiny_model, tiny_classifier):
    mosaics = textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 2)
    found, expected = (
        values(classifier, mosaics, method, **SETTINGS[method])
        for classifier in (textfocus.Classifier.load(tiny_model, device=device), tiny_classifier)
    )
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("family", GENERATORS)
@pytest.mark.parametrize(
    "method", ["attention_gates", "guided_ablation", "deeplift_full", "occlusion"]
)
@pytest.mark.filterwarnings("ignore")
def test_a_traced_answer_agrees_with_the_cpu(device, family, method):
    model, tokenizer = random_generator(family)
    expected, found = (
        textfocus.explain((model.to(name), tokenizer), CONTEXT, method, **ASKED).to_frame()["value"]
        for name in ("cpu", device)
    )
    assert found.to_list() == pytest.approx(expected.to_list(), abs=0.02 * expected.abs().max())


@pytest.mark.parametrize("kind", [reader, tagger, embedder, zero_shot, pair, prompted])
@pytest.mark.parametrize("method", ["deeplift_full", "integrated_gradients", "gradient_l2", "lime"])
@pytest.mark.filterwarnings("ignore")
def test_each_kind_of_model_agrees_with_the_cpu(device, kind, method, tmp_path):
    (model, tokenizer), text, options = kind(tmp_path)
    options |= {"samples": 20, "lasso": 1e-5} if method == "lime" else {}

    def explained(name):
        moved = model.eval().to(name)
        given = moved if tokenizer is None else (moved, tokenizer)
        return textfocus.explain(given, text, method, **options).to_frame()["value"].to_numpy()

    expected, found = explained("cpu"), explained(device)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("family", ["llama", "t5"])
@pytest.mark.parametrize("method", [name for name in METHODS if name != "grammar_shap"])
@pytest.mark.filterwarnings("ignore")
def test_a_generative_model_runs_in_float32(gpu, family, method, tmp_path):
    model, tokenizer = random_generator(family)
    for part in (model.to(gpu, torch.bfloat16), tokenizer):
        part.save_pretrained(tmp_path)
    generator = load(tmp_path, device=gpu)
    assert generator.model.dtype == torch.float32
    found = textfocus.explain(generator, CONTEXT, method, **ASKED)
    expected = stock_log_probability(generator.model, tokenizer, CONTEXT, *ASKED.values())
    assert found.output == pytest.approx(expected, rel=0.02)


@needs_cuda
def test_a_full_gpu_halves_the_batch():
    sizes = {"dim": 768, "hidden_dim": 3072, "initializer_range": 0.02}
    classifier = textfocus.Classifier(*random_model("distilbert", **sizes))
    sequences = list(np.random.default_rng(0).integers(10, 500, (400, 500)))
    expected = classifier.outputs(sequences)
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**29
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    classifier.runner.batch_tokens = 200_000
    try:
        assert classifier.outputs(sequences) == pytest.approx(expected, abs=1e-3)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert classifier.runner.batch_tokens <= 50_000


@needs_cuda
def test_a_job_names_the_gpu_that_it_holds(tmp_path):
    code = "from textfocus.models.gpus import claim_device; print(claim_device('auto'))"
    environment = os.environ | {GPU_LOCKS: str(tmp_path)}
    gpu = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(textfocus.__file__).parents[1], env=environment
    )
    assert gpu.split() == [b"cuda:0"]
    assert (tmp_path / "cuda-0.lock").exists()
