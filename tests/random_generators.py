"""Generative models with random weights, at a size that runs in milliseconds."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from tiny_models import byte_tokenizer

GENERATORS = ["llama", "gpt2", "qwen2", "gemma2", "t5", "bart"]
CHAT = (
    "{% for turn in messages %}<s>{{ turn.role }}\n{{ turn.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
_DECODER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
_DECODER |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
_SIZES = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    "gemma2": _DECODER | {"head_dim": 8, "sliding_window": 16, "final_logit_softcapping": 2.0},
    "t5": {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4},
    "bart": {"d_model": 32, "init_std": 0.2}
    | {
        f"{side}_{key}": size
        for side in ("encoder", "decoder")
        for key, size in (("layers", 2), ("attention_heads", 4), ("ffn_dim", 64))
    },
}


def random_generator(family, **settings):
    """A model and its tokenizer. Only Llama's has a chat template."""
    tokenizer = byte_tokenizer("gpt2" if family in ("gpt2", "qwen2", "gemma2") else "roberta")
    tokenizer.chat_template = CHAT if family == "llama" else None
    tokenizer.model_max_length = 512
    ids = {"pad_token_id": tokenizer.pad_token_id, "bos_token_id": 0, "decoder_start_token_id": 0}
    ids["eos_token_id"] = tokenizer.sep_token_id or 0
    settings = _SIZES.get(family, _DECODER) | ids | settings
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **settings)
    torch.manual_seed(0)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    return kind.from_config(config).eval(), tokenizer


def stock_prompt(tokenizer, context, question):
    """The default prompt's ids, by transformers alone."""
    text = f"Context: {context}\n\nQuestion: {question}"
    if not tokenizer.chat_template:
        return tokenizer(f"{text}\nAnswer:")["input_ids"]
    turn = [{"role": "user", "content": text}]
    return tokenizer.apply_chat_template(turn, add_generation_prompt=True)["input_ids"]


@torch.no_grad()
def stock_log_probability(model, tokenizer, context, question, answer):
    """From the model's own loss, which is the mean over the answer's tokens."""
    prompt, has_encoder = (
        stock_prompt(tokenizer, context, question),
        model.config.is_encoder_decoder,
    )
    gap = "" if has_encoder or tokenizer.chat_template else " "
    written = tokenizer(gap + answer, add_special_tokens=False)["input_ids"]
    ids, labels = (
        (prompt, written) if has_encoder else (prompt + written, [-100] * len(prompt) + written)
    )
    ids, labels = (torch.tensor([one], device=model.device) for one in (ids, labels))
    return -model(input_ids=ids, labels=labels).loss.item() * len(written)
