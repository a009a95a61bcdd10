"""A tiny model with random weights for any family of transformers, and tokenizers of each kind."""

import inspect
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedTokenizerFast
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

_MOST_PARAMETERS = 20_000_000
_WORDS = ["the", "film", "is", "not", "dull", "a", "fine", "cast", "it", "slow"]
_LETTERS = [chr(code) for code in range(33, 127)]


class Layout(NamedTuple):
    """A kind of tokenizer. Its special tokens are written as <role>."""

    algorithm: str
    roles: str
    single: str
    pair: str
    padding_side: str = "right"
    pads_with_eos: bool = False


LAYOUTS = {
    "bert": Layout(
        "WordPiece", "pad unk cls sep mask", "<cls> $A <sep>", "<cls> $A <sep> $B:1 <sep>:1"
    ),
    "roberta": Layout(
        "BPE", "bos pad eos unk mask", "<bos> $A <eos>", "<bos> $A <eos> <eos> $B <eos>"
    ),
    "xlnet": Layout(
        "Unigram", "unk sep pad cls mask", "$A <sep> <cls>", "$A <sep> $B:1 <sep>:1 <cls>:1", "left"
    ),
    "t5": Layout("Unigram", "pad eos unk", "$A <eos>", "$A <eos> $B <eos>"),
    "gpt2": Layout("BPE", "eos", "$A", "$A $B"),
    "qwen": Layout("BPE", "eos", "$A", "$A $B", "left", pads_with_eos=True),
    "llama": Layout("Unigram", "unk bos eos", "<bos> $A", "<bos> $A <bos> $B", pads_with_eos=True),
}

# A config takes those of these keys that it has.
_SMALL = {
    32: "hidden_size d_model n_embd dim emb_dim embedding_size embedding_dim word_embed_proj_dim "
    "pooler_hidden_size input_embedding_size output_embedding_size true_hidden_size d_latents "
    "intra_bottleneck_size entity_emb_size",
    48: "intermediate_size ffn_dim encoder_ffn_dim decoder_ffn_dim d_ff d_inner dff hidden_dim "
    "n_inner feed_forward_size ffn_hidden_size moe_intermediate_size entity_vocab_size "
    "shared_expert_intermediate_size",
    2: "num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers depth "
    "num_decoder_layers num_self_attends_per_block num_key_value_heads num_experts_per_tok "
    "linear_num_key_heads type_vocab_size",
    4: "num_attention_heads n_head n_heads num_heads encoder_attention_heads num_experts "
    "decoder_attention_heads num_local_experts n_routed_experts linear_num_value_heads rotary_dim",
    8: "head_dim d_kv d_head attention_head_size kv_channels q_lora_rank kv_lora_rank v_head_dim "
    "qk_rope_head_dim qk_nope_head_dim linear_key_head_dim linear_value_head_dim num_latents",
    64: "max_position_embeddings n_positions max_seq_len",
    6: "sliding_window",
    1: "n_group topk_group first_k_dense_replace",
}
_SIZES = {key: size for size, keys in _SMALL.items() for key in keys.split()}
# What else a family needs to be small and consistent.
_UNGROUPED = {"num_key_value_heads": 4}
_HYBRID = {"layer_types": ["linear_attention", "full_attention"]}
_MAMBA = {"mamba_d_state": 4, "use_mamba_kernels": False}
_EXTRAS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["axk1", "axk2", "deepseek_v2", "deepseek_v3", "minicpm3", "esmc"], _UNGROUPED),
    **dict.fromkeys(["deepseek_v32", "glm4_moe_lite", "glm_moe_dsa", "youtu"], _UNGROUPED),
    **dict.fromkeys(["qwen3_next", "qwen3_5_text", "qwen3_5_moe_text"], _HYBRID),
    "gemma4_text": {"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 8},
    "t5": {"decoder_start_token_id": 0},
    "cohere_compass_text": {
        "rope_parameters": {
            "full_attention": {
                "rope_type": "default",
                "rope_theta": 1e4,
                "mrope_section": [1, 1, 2],
            }
        }
    },
    "falcon_h1": {"mamba_d_state": 4, "mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_chunk_size": 8},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 6},
    "jamba": {**_MAMBA, "attn_layer_period": 2, "attn_layer_offset": 1},
    "layoutlmv3": {"coordinate_size": 6, "shape_size": 4},
    "lilt": {"hidden_size": 48},
    "longformer": {"attention_window": 8},
    "mistral4": {**_UNGROUPED, "head_dim": 16},
    "reformer": {"axial_pos_embds_dim": [16, 16], "attn_layers": ["local", "lsh"], "hash_seed": 0},
    "xmod": {"default_language": "en_XX"},
    "zamba": {**_MAMBA, "num_hidden_layers": 5, "attn_layer_period": 2, "attn_layer_offset": 1},
    "zamba2": {**_MAMBA, "layers_block_type": ["mamba", "hybrid"], "chunk_size": 8},
}


def layouts_for(family: str) -> list[str]:
    """The kinds of tokenizer that an encoder, a decoder or an encoder-decoder is used with."""
    # MPNet fixes PAD's id at 1. Only under a first CLS does MRA show that it ignores its text.
    if family in ("mpnet", "mra"):
        return ["roberta"]
    if AutoConfig.for_model(family).is_encoder_decoder:
        return ["roberta", "t5"]
    is_encoder = family in MODEL_FOR_MASKED_LM_MAPPING_NAMES or family == "xlnet"
    if family in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not is_encoder:
        return ["gpt2", "qwen", "llama", "t5"]
    return ["bert", "roberta", "xlnet"]


def tiny_tokenizer(layout: Layout, with_types: bool = True) -> Any:
    specials = {f"{role}_token": f"<{role}>" for role in layout.roles.split()}
    pieces = list(specials.values())
    if layout.algorithm == "WordPiece":
        pieces += dict.fromkeys([*_WORDS, *_LETTERS, *(f"##{letter}" for letter in _LETTERS)])
        core = Tokenizer(models.WordPiece(_numbered(pieces), unk_token="<unk>"))
        core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif layout.algorithm == "BPE":
        spaced = [f"Ġ{word}" for word in _WORDS]
        merges = list(dict.fromkeys((w[:i], w[i]) for w in spaced for i in range(1, len(w))))
        pieces += [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
        core = Tokenizer(models.BPE(_numbered(pieces), merges))
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        pieces += ["▁", *_LETTERS, *(f"▁{word}" for word in _WORDS)]
        core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], pieces.index("<unk>")))
        core.pre_tokenizer = pre_tokenizers.Metaspace()
    numbered = list(_numbered(list(specials.values())).items())
    core.post_processor = processors.TemplateProcessing(layout.single, layout.pair, numbered)
    if layout.pads_with_eos:
        specials["pad_token"] = "<eos>"
    types = ["token_type_ids"] if with_types and ":1" in layout.pair else []
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        padding_side=layout.padding_side,
        model_input_names=["input_ids", *types, "attention_mask"],
        **specials,
    )


def tiny_model(
    family: str, layout: Layout, kind: Any = AutoModelForSequenceClassification
) -> tuple[Any, Any]:
    """A model, by default of three classes, in evaluation mode, and its tokenizer."""
    tokenizer = tiny_tokenizer(layout)
    tokens = {
        f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") or 0
        for role in ("bos", "eos", "sep", "cls", "mask")
    }
    tokens |= {"vocab_size": len(tokenizer), "decoder_start_token_id": 0}
    tokens |= dict.fromkeys(["pad_token_id", "pad_index"], tokenizer.pad_token_id)
    settings = _shrunk(AutoConfig.for_model(family), {**_SIZES, **tokens})
    config = AutoConfig.for_model(family, num_labels=3, **settings)
    with torch.device("meta"):
        count = kind.from_config(config).num_parameters()
    if count > _MOST_PARAMETERS:
        raise MemoryError(f"it still has {count:,} parameters")
    torch.manual_seed(0)
    model = kind.from_config(config, dtype=torch.float32).eval()
    # Fresh biases are zero and fresh weights small, which would hide errors. PAD's embedding stays.
    with torch.no_grad():
        for weight in model.parameters():
            noise = 0.1 * torch.randn_like(weight)
            is_words = weight.ndim == 2 and len(weight) == len(tokenizer)
            weight += noise * weight.any(1, keepdim=True) if is_words else noise
    takes_types = "token_type_ids" in inspect.signature(model.forward).parameters
    return model, tiny_tokenizer(layout, takes_types)


def _shrunk(config: Any, sizes: dict[str, Any]) -> dict[str, Any]:
    """The settings that make `config` small, and those of the configs within it."""
    present = config.to_dict()
    settings = {key: sizes[key] for key in sizes if key in present}
    for name in config.sub_configs:
        if (inner := getattr(config, name, None)) is not None:
            kind = {"model_type": inner.model_type} if inner.model_type else {}
            settings[name] = kind | _shrunk(inner, sizes)
    return settings | _EXTRAS.get(config.model_type, {})


def _numbered(pieces: list[str]) -> dict[str, int]:
    return {piece: index for index, piece in enumerate(pieces)}
