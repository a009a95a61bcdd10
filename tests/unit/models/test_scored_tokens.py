"""The tokens that are scored are those that the model would write."""

from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import textfocus
from random_generators import CHAT, random_generator, scripted_generator, subword_tokenizer
from textfocus import TextFocusError
from textfocus.models.wrappers import as_model, load

MILL = "The mill stands by a pond. Its wheel is made of oak. It closed in 1952."
QUESTION = "What is the wheel made of?"
END = "<|endoftext|>"
# A template's last characters, and what a writer would put between them and the answer.
ENDINGS = dict.fromkeys(
    ["", "\nAnswer:", "\nIt is", "\n**Answer:**", '\nQ: "Why?"', " [/INST]"], " "
)
ENDINGS |= dict.fromkeys(["\nA: ", "\nA:  ", "\n", "\n\n", "\nAnswer: (", '\n{"a":"', " **"], "")
ENDINGS |= dict.fromkeys([" It's '", " <answer>", " $"], "")
ANSWERS = st.lists(
    st.sampled_from(["oak", "pine", "Yes.", "B", "1952", '"oak"', "(B)", "oak\npine"]),
    min_size=1,
    max_size=4,
).map(" ".join)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def subword_generator(family):
    parts = random_generator(family, subword_tokenizer(family))
    parts[0].generation_config.forced_bos_token_id = 0 if family == "bart" else None
    return parts, as_model(parts).runner


def traced(model, context=MILL, **options):
    return textfocus.explain(model, context, "occlusion", **{"question": QUESTION} | options)


@torch.no_grad()
def stock_log_probability(model, tokenizer, prompt, gap, answer):
    """A decoder's is that of the whole string's tokens, less those that spell only the prompt."""
    if model.config.is_encoder_decoder:
        labels = tokenizer(text_target=answer)["input_ids"][:-1]
        count = len(tokenizer.tokenize(answer))
        logits = model(
            **tokenizer(prompt, return_tensors="pt"), labels=torch.tensor([labels])
        ).logits
    else:
        ids = tokenizer(prompt + gap + answer)["input_ids"]
        starts = [tokenizer.decode(ids[: n + 1], skip_special_tokens=True) for n in range(len(ids))]
        count = sum(len(start) > len(prompt) for start in starts)
        labels, logits = ids[1:], model(torch.tensor([ids[:-1]])).logits
    return logits[0].log_softmax(-1)[range(len(labels)), labels][-count:].sum().item()


@pytest.mark.parametrize("family", ["gpt2", "llama", "t5", "bart", "m2m_100"])
@settings(max_examples=40)
@given(st.sampled_from(list(ENDINGS)), ANSWERS)
def test_an_answers_log_probability_is_the_stock_models(family, ending, answer):
    parts, generator = subword_generator(family)
    model = as_model(generator, template="{context} {question}" + ending)
    [[found]] = model.predict([model.with_answer(model.prompt("A mill.", "Of what?"), answer)])
    expected = stock_log_probability(*parts, "A mill. Of what?" + ending, ENDINGS[ending], answer)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "ending", "last", "scored"),
    [
        ("gpt2", "A: ", ":", ["Ġoak"]),
        ("gpt2", "A: (", "Ġ(", ["oak"]),
        ("gpt2", "A:\n\n", "Ċ", ["oak"]),
        ("llama", "A:\n", "<0x0A>", ["oak"]),
        ("llama", "A:", ":", ["▁oak"]),
    ],
)
def test_a_prompt_and_its_answer_are_one_string(family, ending, last, scored):
    (_, tokenizer), generator = subword_generator(family)
    model = as_model(generator, template="{context} {question} " + ending)
    found = model.with_answer(model.prompt("A mill.", "Of what?"), "oak")
    assert model.spell(found)[-1] == last
    assert tokenizer.convert_ids_to_tokens(list(found.answer.token_ids)) == scored


@pytest.mark.parametrize("ending", ["A:", "A: "])
@pytest.mark.parametrize(
    ("script", "answer"),
    [({":": " oak", " oak": END}, "oak"), ({":": " ", " ": "1", "1": END}, "1")],
)
def test_a_models_own_answer_scores_alike_when_it_is_handed_back(ending, script, answer):
    parts, template = scripted_generator(script), "{context} {question} " + ending
    own, handed = (traced(parts, template=template, answer=text) for text in (None, answer))
    assert own.answer == answer
    assert own.output == pytest.approx(handed.output, abs=1e-4)
    assert own.output > -0.01


@pytest.mark.parametrize("family", ["llama", "t5"])
@pytest.mark.parametrize(
    "config",
    [
        {"do_sample": True, "temperature": 5.0, "num_return_sequences": 2},
        {"return_dict_in_generate": True, "num_beams": 2},
        {"encoder_repetition_penalty": 50.0, "repetition_penalty": 3.0, "no_repeat_ngram_size": 1},
        {"suppress_tokens": list(range(5, 200)), "forced_eos_token_id": 2},
    ],
)
def test_answers_are_greedy_whatever_the_generation_config_says(family, config):
    model, tokenizer = random_generator(family, tie_word_embeddings=False)
    usual = as_model((model, tokenizer))
    model.generation_config.update(**config)
    answering = as_model((model, tokenizer))
    prompts = [answering.prompt(context, QUESTION).token_ids for context in (MILL, "Short.")]
    for prompt, found in zip(prompts, answering.runner.write(prompts, 6), strict=True):
        assert [found] == usual.runner.write([prompt], 6)
        assert answering.runner.plain_logits(prompt, found).argmax(-1).tolist() == found


def test_after_a_template_that_ends_in_a_space_the_model_writes_that_space():
    model, tokenizer = scripted_generator({":": "B", " oak": END})
    model.lm_head.weight.data[tokenizer.encode(" oak"), 1] = 3  # its second choice after the colon
    found = [
        traced((model, tokenizer), template="{context} {question}" + end) for end in (":", ": ")
    ]
    assert [one.answer for one in found] == ["B", "oak"]


def test_a_special_token_with_which_the_model_opens_every_answer_is_not_scored():
    model, tokenizer = random_generator("bart", subword_tokenizer("bart"), decoder_start_token_id=2)
    model.final_logits_bias[0, tokenizer.bos_token_id] = 20
    expected = stock_log_probability(model, tokenizer, MILL + QUESTION, "", "oak")
    found = traced((model, tokenizer), answer="oak", template="{context}{question}")
    assert found.output == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("script", "most", "answer", "is_cut"),
    [
        ({":": " oak", " oak": " pine", " pine": END}, 2, "oak pine", False),
        ({":": " oak", " oak": " pine", " pine": END}, 1, "oak", True),
        ({":": " oak", " oak": "\n", "\n": "Q"}, 1, "oak", False),
        ({":": " oak", " oak": " ", " ": " pine"}, 2, "oak", True),
        ({":": "\n\n", "\n\n": "oak", "oak": ".", ".": "\n", "\n": "Q"}, 9, "oak.", False),
    ],
)
def test_an_answer_starts_and_ends_where_a_reader_would_say(script, most, answer, is_cut):
    found = traced(scripted_generator(script), max_answer_tokens=most)
    assert found.answer == answer
    assert found.output > -0.01
    assert sum("Raise `max_answer_tokens`" in note for note in found.notes) == is_cut


def test_a_chat_models_answer_ends_with_its_line_only_where_it_continues_one():
    parts = scripted_generator({None: "oak", "oak": "\n\n", "\n\n": "B", "B": END}, CHAT)
    assert traced(parts).answer == "oak\n\nB"
    assert traced(parts, template="{context}\nQ: {question}\nA:").answer == "oak"


def test_an_answer_that_fills_the_model_is_said_to_be_cut_and_cuts_no_other():
    parts = scripted_generator({None: " oak"}, max_position_embeddings=20)
    model = as_model(parts, template="{context}{question}")
    found = model.generate([model.prompt(context, "?") for context in ("x" * 16, "x")], 9)
    assert [len(one.answer.token_ids) for one in found] == [3, 9]
    assert "has no room for more" in model.check((found[0].text,), found[0])[-1]


def test_an_answer_gets_the_checks_that_a_context_gets():
    parts, _ = subword_generator("t5")
    assert "'橡木' in the answer is unknown" in " ".join(traced(parts, answer="It is 橡木").notes)
    assert "</s> in the answer is read as" in " ".join(traced(parts, answer="a </s> b").notes)
    with pytest.raises(TextFocusError, match="the answer has 600 tokens"):
        traced(parts, answer="oak " * 600)


THINKER = {"\n": "<think>", "<think>": "B", "B": "</think>", "</think>": "\n\n", "\n\n": "oak"}


@pytest.mark.parametrize("ending", ["", "<think>\n"])
def test_a_thinking_models_answer_is_traced(ending):
    # The line break is the token before the answer, as well as before the thought.
    parts = scripted_generator(THINKER, CHAT + ending)
    model = as_model(parts)
    assert model.template.text.endswith("assistant\n<think>\n\n</think>\n\n")
    assert traced(model).answer == "oak"
    assert traced(model, answer="<think>Is it pine?</think> oak").answer == "oak"


def test_thinking_is_switched_off_where_the_chat_template_can():
    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    model = as_model(scripted_generator(THINKER, CHAT + switch))
    assert model.template.text.endswith("assistant\n<think></think>")
    assert traced(model).answer == "oak"


def test_a_model_that_has_the_tokens_but_does_not_think_gets_no_thought():
    assert "think" not in as_model(scripted_generator({"\n": "oak"}, CHAT)).template.text


def test_a_chat_templates_date_is_fixed_and_recorded():
    model = as_model(scripted_generator({}, "{{ strftime_now('%d %b %Y') }}" + CHAT))
    recorded = traced(model, answer="oak").to_dict()["provenance"]
    assert recorded["prompt"].startswith("26 Jul 2024<s>user\nContext: {context}")


LABELS = {"label_words": ["good", "bad"]}


@pytest.mark.parametrize(
    ("template", "script", "prompt"),
    [
        ("{text} Good?", {None: "good"}, "<s>user\n{text} Good?</s><s>assistant\n"),
        ("{text} It is: ", {None: " good"}, "{text} It is: "),
        ("{text} It is:", {"\n": "good"}, "<s>user\n{text} It is:</s><s>assistant\n"),
        ("<s>{text}</s>\n", {None: "good"}, "<s>{text}</s>\n"),
    ],
)
def test_a_chat_model_classifies_in_its_chat_unless_it_is_to_continue(template, script, prompt):
    model = as_model(scripted_generator(script, CHAT), template=template, **LABELS)
    assert model.template.text == prompt
    assert textfocus.explain(model, "A film.", "occlusion").probability > 0.99


def test_label_words_that_the_model_would_not_write_are_refused():
    model = as_model(scripted_generator({None: " Yes"}), template="{text} Good?", **LABELS)
    for use in (textfocus.explain, textfocus.attribute):
        with pytest.raises(TextFocusError, match=r"not write 'good' or 'bad' .* writes ' Yes'"):
            use(model, ["A film."], "deeplift_full")


def test_the_users_own_texts_decide_whether_label_words_are_written():
    only_after_oak = as_model(scripted_generator({" oak": " good"}), template="{text}", **LABELS)
    assert textfocus.explain(only_after_oak, "Fine oak", "occlusion").notes == ()
    assert textfocus.attribute(only_after_oak, ["Fine pine", "Fine oak"], "occlusion").height == 2

    parts = scripted_generator({None: " good", " oak": "B"})
    found = textfocus.explain(parts, ["Fine oak", "Fine"], "occlusion", template="{text}", **LABELS)
    assert ["and it writes 'B'" in " ".join(one.notes) for one in found] == [True, False]


@pytest.mark.parametrize("ending", [":", ": "])
def test_digits_are_label_words_though_a_space_comes_before_each(ending):
    parts = scripted_generator({":": " ", " ": "2"})
    found = textfocus.explain(parts, "A film.", template="{text}" + ending, label_words=["1", "2"])
    assert (found.predicted, round(found.probability, 3)) == ("2", 1)


@pytest.mark.slow
def test_distilgpt2_scores_its_answer_as_one_string_with_the_prompt():
    generator = load("distilbert/distilgpt2")
    found = traced(generator, template="{context}\nQ: {question}\nA: ", answer="oak")
    assert found.output == pytest.approx(-12.39, abs=0.01)
    found = traced(generator, template="{context}\n{question}\nAnswer: (", answer="B")
    assert found.output == pytest.approx(-5.30, abs=0.01)
    with pytest.raises(TextFocusError, match="would not write"):
        textfocus.explain(
            generator, "Fun.", template="Review: {text}\nIs it good or bad?", **LABELS
        )


@pytest.mark.slow
def test_smollm2_continues_a_template_that_ends_in_a_space():
    found = textfocus.explain(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "Great fun for all.",
        "occlusion",
        template="Review: {text}\nSentiment (positive or negative): ",
        label_words=["positive", "negative"],
    )
    assert (found.predicted, round(found.probability, 3)) == ("positive", 0.706)


@pytest.mark.slow
def test_bart_is_sure_of_its_own_answer_when_that_is_handed_back():
    name = "facebook/bart-base"
    parts = AutoModelForSeq2SeqLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    model = as_model(parts, template="{context} {question}")
    [own] = model.generate([model.prompt(MILL, QUESTION)], 64)
    handed = model.with_answer(model.prompt(MILL, QUESTION), own.answer.text)
    assert handed.answer == own.answer
    assert model.predict([handed]) > -0.01
    [cut] = model.generate([model.prompt(MILL, QUESTION)], 5)
    assert (cut.answer.token_ids, cut.answer.is_cut) == (own.answer.token_ids[:5], True)


@pytest.mark.slow
def test_flan_t5_says_that_it_cannot_read_an_answer():
    assert (
        "'橡木' in the answer is unknown" in traced("google/flan-t5-small", answer="橡木").notes[-1]
    )
