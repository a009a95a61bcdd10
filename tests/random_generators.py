"""Generative models with random weights, at a size that runs in milliseconds."""

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    GPT2Tokenizer,
    LlamaTokenizer,
    NllbTokenizer,
    RobertaTokenizer,
    T5Tokenizer,
)

from textfocus.models.placement import input_device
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
_SIZES["m2m_100"] = _SIZES["bart"]
_WORDS = ["a", "oak", "pine", "Yes", "Answer", "good", "bad", "B", "(", '("', "**"]


def subword_tokenizer(family):
    """The family's own kind of tokenizer, with a few words as tokens, with and without a space."""
    space, characters = "▁", ["▁", *map(chr, range(33, 127))]
    if family in ("gpt2", "bart"):
        space, characters = "Ġ", sorted(ByteLevel.alphabet())
    words = [*(space + word for word in _WORDS), *_WORDS, *(["ĊĊ"] if space == "Ġ" else [])]
    merges = list(dict.fromkeys((word[:n], word[n]) for word in words for n in range(1, len(word))))
    pieces = [*characters, *map("".join, merges)]
    if family == "t5":
        vocab = [(piece, -1.0) for piece in ["<pad>", "</s>", "<unk>", *pieces]]
        return T5Tokenizer(vocab=vocab, extra_ids=0)
    kind, specials = {
        "gpt2": (GPT2Tokenizer, ["<|endoftext|>"]),
        "llama": (LlamaTokenizer, ["<unk>", "<s>", "</s>", *(f"<0x{n:02X}>" for n in range(256))]),
        "bart": (RobertaTokenizer, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]),
        "m2m_100": (NllbTokenizer, ["<s>", "<pad>", "</s>", "<unk>"]),
    }[family]
    options = {"llama": {"add_bos_token": True}, "m2m_100": {"tgt_lang": "fra_Latn"}}
    vocab = {piece: number for number, piece in enumerate([*specials, *pieces])}
    return kind(vocab=vocab, merges=merges, **options.get(family, {}))


def random_generator(family, tokenizer=None, **settings):
    """A model and its tokenizer. By default that reads bytes, and only Llama's has a chat."""
    if tokenizer is None:
        tokenizer = byte_tokenizer("gpt2" if family in ("gpt2", "qwen2", "gemma2") else "roberta")
        tokenizer.chat_template = CHAT if family == "llama" else None
    tokenizer.model_max_length = 512
    ids = {"pad_token_id": tokenizer.pad_token_id, "bos_token_id": 0, "decoder_start_token_id": 0}
    ids["eos_token_id"] = tokenizer.sep_token_id or tokenizer.eos_token_id
    settings = _SIZES.get(family, _DECODER) | ids | settings
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **settings)
    torch.manual_seed(0)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    return kind.from_config(config).eval(), tokenizer


def scripted_generator(script, chat=None, **settings):
    """A decoder that writes `script`'s value after each of its keys, which are single tokens.
    After any other token it writes the value of None."""
    tokenizer = subword_tokenizer("gpt2")
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.add_tokens(["<s>", "</s>"], special_tokens=True)
    tokenizer.chat_template = chat
    model, _ = random_generator("llama", tokenizer, tie_word_embeddings=False, **settings)
    for name, weights in model.named_parameters():
        weights.data.fill_("norm" in name)
    reading, writing = model.model.embed_tokens.weight.data, model.lm_head.weight.data
    reading[:, 0] = 1
    for place, (key, value) in enumerate(({None: tokenizer.eos_token} | script).items()):
        if key is not None:
            [token] = tokenizer.encode(key)
            reading[token] = torch.eye(reading.shape[1])[place]
        [token] = tokenizer.encode(value)
        writing[token, place] = 4
    return model, tokenizer


def stock_prompt(tokenizer, context, question, has_encoder=False):
    """The default prompt's ids, by transformers alone."""
    text = f"Context: {context}\n\nQuestion: {question}"
    if not tokenizer.chat_template:
        ids = tokenizer(f"{text}\nAnswer:")["input_ids"]
        # An end token would come after a decoder's answer.
        return ids[:-1] if ids[-1] in tokenizer.all_special_ids and not has_encoder else ids
    turn = [{"role": "user", "content": text}]
    return tokenizer.apply_chat_template(turn, add_generation_prompt=True)["input_ids"]


@torch.no_grad()
def stock_log_probability(model, tokenizer, context, question, answer):
    """From the model's own loss, which is the mean over the answer's tokens."""
    has_encoder = model.config.is_encoder_decoder
    prompt = stock_prompt(tokenizer, context, question, has_encoder)
    gap = "" if has_encoder or tokenizer.chat_template else " "
    written = tokenizer(gap + answer, add_special_tokens=False)["input_ids"]
    ids, labels = (
        (prompt, written) if has_encoder else (prompt + written, [-100] * len(prompt) + written)
    )
    ids, labels = (torch.tensor([one], device=input_device(model)) for one in (ids, labels))
    return -model(input_ids=ids, labels=labels).loss.item() * len(written)
