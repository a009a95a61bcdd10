"""Real architectures and tokenizers, at a size that runs in milliseconds."""

import copy
import re

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    BertTokenizer,
    PreTrainedTokenizerFast,
    XLMRobertaTokenizer,
)
from transformers.modeling_outputs import SequenceClassifierOutput

from textfocus import Classifier
from textfocus.data import BUNDLED_SAMPLE
from textfocus.methods.baselines import with_baseline
from textfocus.methods.registry import method_settings
from textfocus.methods.stream import load_method, stream
from textfocus.models.example import Example
from textfocus.models.placement import input_device
from textfocus.models.wrappers import as_model
from textfocus.tasks.classification.mosaics import join_rows

SAMPLE = [line.split("\t") for line in BUNDLED_SAMPLE.read_text().splitlines()[1:]]
MARKED_UP_SAMPLE = [(f"{text} <img src=x>", label) for text, label in SAMPLE]
FAMILIES = "distilbert bert roberta xlm-roberta deberta-v2 electra modernbert gpt2 llama".split()  # noqa: SIM905
ENCODERS = ["distilbert", "bert", "roberta", "xlm-roberta", "electra"]  # with the fast paths
_SIZES = {
    "distilbert": {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 4},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "bos_token_id": 0, "eos_token_id": 0},
}
_USUAL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def wordpiece_tokenizer():
    words = sorted({word for text, _ in SAMPLE for word in re.findall(r"[a-z]+", text.lower())})
    characters = [chr(code) for code in range(33, 127) if not chr(code).isupper()]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cannot", *words, *characters]
    pieces = dict.fromkeys(pieces + [f"##{character}" for character in characters])
    return BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, model_max_length=512)


def byte_tokenizer(like):
    """A token for each byte, with RoBERTa's special tokens or with GPT-2's single one."""
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"] if like == "roberta" else ["<|end|>"]
    pieces = specials + sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if like != "roberta":
        return PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|end|>")
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    names = ["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"]
    return PreTrainedTokenizerFast(tokenizer_object=core, **dict(zip(names, specials, strict=True)))


def unigram_tokenizer():
    """XLM-R's kind, whose special tokens are pieces of the vocabulary too."""
    specials = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>")]
    pieces = [(chr(code), -5.0) for code in (*range(33, 127), ord("▁"))]
    return XLMRobertaTokenizer(vocab=[*specials, *pieces, ("<mask>", 0.0)])


def random_model(family, **settings):
    """A model with weights large enough to make it far from linear, and its tokenizer."""
    if family in ("roberta", "gpt2", "llama"):
        tokenizer = byte_tokenizer(family)
    else:
        tokenizer = unigram_tokenizer() if family == "xlm-roberta" else wordpiece_tokenizer()
    torch.manual_seed(0)
    settings = {"initializer_range": 0.2, **_SIZES.get(family, _USUAL), **settings}
    settings.setdefault("max_position_embeddings", 512)
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **settings
    )
    return AutoModelForSequenceClassification.from_config(config), tokenizer


def classifier_with(forward, like):
    """A classifier with the embeddings of `like`, whose logits are `forward(embeddings)`."""
    model = copy.deepcopy(like.model)

    def run(input_ids=None, inputs_embeds=None, **others):
        table = model.get_input_embeddings()
        logits = forward(table(input_ids) if inputs_embeds is None else inputs_embeds)
        return SequenceClassifierOutput(logits=logits)

    model.forward = run
    return Classifier(model, like.tokenizer, device=str(like.device))


def train_on_sample(folder):
    classes = {0: "negative", 1: "positive"}
    model, tokenizer = random_model("distilbert", initializer_range=0.05, id2label=classes)
    rows = SAMPLE + MARKED_UP_SAMPLE
    batch = tokenizer([text for text, _ in rows], padding=True, return_tensors="pt")
    labels = torch.tensor([int(label == "positive") for _, label in rows])
    optimiser = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(30):
        optimiser.zero_grad()
        model(batch["input_ids"], batch["attention_mask"], labels=labels).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def example_of(classifier, *texts, targets=(0, 1), seed=0):
    rows = [
        {
            "row": 0,
            "label_index": 0,
            "text": text,
            "token_ids": ids,
            "starts": offsets[:, 0],
            "ends": offsets[:, 1],
        }
        for text, (ids, offsets) in zip(texts, classifier.tokens.encode(texts), strict=True)
    ]
    joined = join_rows(rows, classifier.tokens.frame, "sep")
    return Example(
        np.array(joined["token_ids"]),
        joined["text"],
        np.column_stack([joined["starts"], joined["ends"]]),
        np.array(joined["segments"]),
        targets,
        seed,
    )


def attribute_all(name, classifier, examples, **settings):
    model = as_model(classifier)
    subjects = list(map(model.bind, examples))
    chosen = with_baseline(model, method_settings(name, settings))
    return list(stream(load_method(name), model, subjects, chosen))


def attribute(name, classifier, example, **settings):
    return attribute_all(name, classifier, [example], **settings)[0]


@torch.no_grad()
def stock_logits(model, tokenizer, *texts):
    """For a text or a pair, by transformers alone."""
    inputs = tokenizer(*texts, return_tensors="pt").to(input_device(model))
    return model.eval()(**inputs).logits[0].cpu()


def values(explanation, level=0):
    return [phrase.value for phrase in explanation.levels[level]]
