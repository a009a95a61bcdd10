"""The explained generator is the caller's own, however it is wrapped, placed or rounded."""

import peft
import pytest
import torch
from accelerate import cpu_offload

import textfocus
from random_generators import random_generator, stock_log_probability
from textfocus import TextFocusError
from textfocus.models.wrappers import as_model
from tiny_models import random_model, values

CONTEXT, QUESTION, ANSWER = "It opened in 1931. Voss built it.", "Who?", "Voss"
ASKED = {"question": QUESTION, "answer": ANSWER}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_is_explained(parts, method="occlusion", tolerance=1e-3):
    found = textfocus.explain(parts, CONTEXT, method, **ASKED)
    expected = stock_log_probability(*parts, CONTEXT, QUESTION, ANSWER)
    assert found.output == pytest.approx(expected, abs=tolerance)
    if method == "occlusion":
        rest = stock_log_probability(*parts, "It opened in 1931.", QUESTION, ANSWER)
        assert values(found)[-1] == pytest.approx(expected - rest, abs=tolerance)
    else:
        assert sum(values(found)) == pytest.approx(found.output - found.baseline_output, abs=2e-3)


@pytest.mark.parametrize(("family", "task"), [("llama", "CAUSAL_LM"), ("t5", "SEQ_2_SEQ_LM")])
@pytest.mark.parametrize("tuning", [peft.PromptTuningConfig, peft.PrefixTuningConfig])
def test_a_learnt_prompt_or_prefix_is_part_of_the_model(family, task, tuning):
    base, tokenizer = random_generator(family, tie_word_embeddings=False)
    plain = stock_log_probability(base, tokenizer, CONTEXT, QUESTION, ANSWER)
    parts = (
        peft.get_peft_model(base, tuning(task_type=task, num_virtual_tokens=4)).eval(),
        tokenizer,
    )
    assert abs(stock_log_probability(*parts, CONTEXT, QUESTION, ANSWER) - plain) > 0.01
    for method in ("occlusion", "deeplift_full"):
        assert_is_explained(parts, method)
    model = as_model(parts)
    prompts = [model.prompt(context, QUESTION).token_ids for context in (CONTEXT, "Short.")]
    for prompt, found in zip(prompts, model.runner.write(prompts, 5), strict=True):
        assert model.runner.plain_logits(prompt, found).argmax(-1).tolist() == found


def test_an_offloaded_model_has_gradients_and_keeps_its_generation_config():
    model, tokenizer = random_generator("llama")
    config = cpu_offload(model, torch.device("cpu")).generation_config
    assert_is_explained((model, tokenizer), "deeplift_full")
    assert textfocus.explain((model, tokenizer), CONTEXT, question=QUESTION, max_answer_tokens=2)
    assert all(weights.is_meta and weights.requires_grad for weights in model.parameters())
    assert model.generation_config is config


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_quantised_model_is_explained_without_gradients():
    model, tokenizer = random_generator("llama")
    model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    # Its rounding depends even on later tokens, and the stock model reads one more.
    assert_is_explained((model, tokenizer), tolerance=0.05)
    assert as_model((model, tokenizer)).provenance()["weights"] == "quantised"
    with pytest.raises(TextFocusError, match="needs gradients"):
        textfocus.explain((model, tokenizer), CONTEXT, "deeplift_full", **ASKED)


def test_a_model_that_reads_only_token_ids_is_explained_without_gradients():
    model, tokenizer = random_generator("llama")
    model.register_forward_pre_hook(
        lambda _, args, named: (args, named | {"input_ids": named["input_ids"] + 0}),
        with_kwargs=True,
    )
    assert_is_explained((model, tokenizer))
    assert "gradients" not in as_model((model, tokenizer)).offers


def test_a_model_whose_copy_answers_otherwise_is_refused():
    model, tokenizer = random_generator("llama")
    model.lm_head.register_forward_hook(lambda part, _, found: found * (part is model.lm_head))
    with pytest.raises(TextFocusError, match="our logits differ"):
        as_model((model, tokenizer))


def test_precision_is_the_one_asked_for_and_the_callers_model_keeps_its_own():
    model, tokenizer = random_generator("llama")
    model.train().bfloat16()
    full, half = (
        textfocus.explain((model, tokenizer), CONTEXT, "occlusion", precision=kind, **ASKED).output
        for kind in ("float32", "bfloat16")
    )
    assert as_model((model, tokenizer)).provenance()["weights"] == "float32"
    assert (model.training, model.dtype) == (True, torch.bfloat16)
    assert all(weights.requires_grad for weights in model.parameters())
    expected = stock_log_probability(model.float().eval(), tokenizer, CONTEXT, QUESTION, ANSWER)
    assert full == pytest.approx(expected, abs=1e-4)
    assert 1e-4 < abs(half - full) < 0.5


def test_weights_that_cannot_be_converted_are_said_to_keep_their_precision():
    model, tokenizer = random_generator("llama")
    parts = cpu_offload(model.bfloat16(), torch.device("cpu")), tokenizer
    assert as_model(parts).provenance()["weights"] == "bfloat16"
    for kind, is_noted in (("float32", True), ("bfloat16", False)):
        found = textfocus.explain(parts, CONTEXT, "occlusion", precision=kind, **ASKED)
        assert any("ran in bfloat16" in note for note in found.notes) == is_noted


@pytest.mark.parametrize("writes", [False, True])
def test_a_model_that_does_not_fit_in_float32_keeps_its_precision(writes, monkeypatch):
    model, tokenizer = random_generator("llama") if writes else random_model("llama")
    for weights in model.parameters():  # as it loads: the buffer of its positions stays float32
        weights.data = weights.data.bfloat16()
    convert = torch.nn.Module.to

    def cramped(module, device, dtype=None):
        convert(module, device, dtype)
        if dtype == torch.float32:
            raise torch.OutOfMemoryError

    monkeypatch.setattr(torch.nn.Module, "to", cramped)
    placed = as_model((model, tokenizer))
    torch.testing.assert_close(list(placed.model.buffers()), list(model.buffers()), rtol=0, atol=0)
    found = textfocus.explain(placed, CONTEXT, "occlusion", **(ASKED if writes else {}))
    assert found.to_dict()["provenance"]["weights"] == "bfloat16"
    assert any("ran in bfloat16" in note for note in found.notes)


def test_a_hook_that_calls_the_callers_model_meets_no_dropout():
    model, tokenizer = random_generator("gpt2", embd_pdrop=0.5)
    model.transformer.ln_f.register_forward_hook(lambda _, __, x: model.transformer.drop(x))
    expected = stock_log_probability(model, tokenizer, CONTEXT, QUESTION, ANSWER)
    found = textfocus.explain((model.train(), tokenizer), CONTEXT, "occlusion", **ASKED)
    assert found.output == pytest.approx(expected, abs=1e-3)
