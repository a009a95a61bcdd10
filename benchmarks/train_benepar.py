"""Trains a small benepar model, with benepar's own network and margin loss.

python benchmarks/train_benepar.py TREEBANK FOLDER
"""

import argparse
import random
import re
import string
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from benepar.decode_chart import ChartDecoder
from benepar.ptb_unescape import guess_space_after, ptb_unescape
from nltk import Tree
from transformers import BertConfig, BertModel, BertTokenizer

from textfocus.parsing.benepar_model import WEIGHTS_FILE, build_network

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_SIZE = 16
_MAX_WORDS = 40  # The chart's cost grows with the cube of the length.


@dataclass
class _Example:
    tree: Tree
    words: list[str]
    space_after: list[bool]

    def pos(self) -> list[tuple[str, str]]:
        return self.tree.pos()


def train(
    bracketed: list[str],
    folder: Path,
    encoder: str = _ENCODER,
    epochs: int = 2,
    encoder_rate: float = 3e-4,
    seed: int = 0,
) -> Path:
    """Fine-tunes `encoder` on bracketed trees, and writes a benepar model folder."""
    torch.manual_seed(seed)
    examples = [_read_example(line) for line in bracketed if line.strip()]
    examples = [example for example in examples if len(example.words) <= _MAX_WORDS]
    network = build_network(_settings([example.tree for example in examples], encoder))
    batches = _batches(network, examples)
    shuffler = random.Random(seed)
    schedule = [batch for _ in range(epochs) for batch in shuffler.sample(batches, len(batches))]
    _fit(network, schedule, encoder_rate)
    _save(network, folder)
    return folder


def train_toy(folder: Path) -> Path:
    """A model of `toy_treebank`, trained in seconds from random weights, with no download."""
    trees = toy_treebank()
    with tempfile.TemporaryDirectory() as encoder:
        _save_random_encoder(trees, encoder)
        return train(trees, folder, encoder, epochs=12, encoder_rate=3e-3)


def toy_treebank() -> list[str]:
    """Reviews such as "the plot was very dull ." and "this film has a good cast ."."""
    nouns, adjectives = ["film", "plot", "cast", "ending"], ["good", "bad", "dull", "funny"]
    predicates = [
        "(VBD was) (ADJP (RB very) (JJ {}))",
        "(VBZ is) (ADJP (JJ {}))",
        "(VBZ has) (NP (DT a) (JJ {}) (NN cast))",
    ]
    return [
        f"(ROOT (S (NP (DT {determiner}) (NN {noun})) (VP {predicate.format(adjective)}) (. .)))"
        for determiner in ("the", "this")
        for noun in nouns
        for predicate in predicates
        for adjective in adjectives
    ]


def _save_random_encoder(trees: list[str], folder: str) -> None:
    words = {word for tree in trees for word in Tree.fromstring(tree).leaves()}
    letters = {prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | letters)]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)


def _read_example(bracketed: str) -> _Example:
    # Function tags (NP-SBJ) would multiply the labels, and benepar's models do without them.
    tree = Tree.fromstring(re.sub(r"\(([A-Z]+)[-=]\S+", r"(\1", bracketed))
    return _Example(tree, ptb_unescape(tree.leaves()), guess_space_after(tree.leaves()))


def _settings(trees: list[Tree], encoder: str) -> dict[str, Any]:
    tags = sorted({tag for tree in trees for _, tag in tree.pos()})
    return {
        "tag_vocab": {tag: index for index, tag in enumerate(tags)},
        "label_vocab": ChartDecoder.build_vocab(trees),
        "char_vocab": None,
        "hparams": {
            "use_pretrained": True,
            "pretrained_model": encoder,
            "use_chars_lstm": False,
            "use_encoder": False,
            "d_model": 256,
            "d_label_hidden": 128,
            "predict_tags": True,
            "d_tag_hidden": 128,
            "tag_loss_scale": 5.0,
            "force_root_constituent": True,
        },
    }


def _batches(network: Any, examples: list[_Example]) -> list[Any]:
    """Batches of similar lengths, which waste little on padding."""
    ordered = sorted(examples, key=lambda example: len(example.words))
    return [
        batch
        for first in range(0, len(ordered), _BATCH_SIZE)
        for _, batch in network.encode_and_collate_subbatches(
            ordered[first : first + _BATCH_SIZE], subbatch_max_tokens=10_000
        )
    ]


def _fit(network: Any, batches: list[Any], encoder_rate: float) -> None:
    encoder = network.pretrained_model
    # Half of the weights, and a treebank this small holds few of their words.
    encoder.get_input_embeddings().requires_grad_(False)
    head = [
        weight
        for name, weight in network.named_parameters()
        if not name.startswith("pretrained_model.")
    ]
    optimizer = torch.optim.AdamW(
        [{"params": encoder.parameters(), "lr": encoder_rate}, {"params": head, "lr": 3e-3}],
        fused=True,
    )
    steps = len(batches)
    warm_up_then_decay = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / steps, 1 - step / steps)
    )
    network.train()
    for batch in batches:
        optimizer.zero_grad()
        network.compute_loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimizer.step()
        warm_up_then_decay.step()


def _save(network: Any, folder: Path) -> None:
    config = network.pretrained_model.config
    config.benepar = network.config
    config.save_pretrained(folder)
    network.retokenizer.tokenizer.save_pretrained(folder)
    torch.save(network.state_dict(), folder / WEIGHTS_FILE)


def _main() -> None:
    command = argparse.ArgumentParser(description="Train a small benepar model.")
    command.add_argument("treebank", type=Path, help="Penn-style trees, one a line")
    command.add_argument("folder", type=Path, help="where to write the model")
    command.add_argument("--encoder", default=_ENCODER)
    command.add_argument("--epochs", type=int, default=2)
    arguments = command.parse_args()
    started = time.perf_counter()
    trees = arguments.treebank.read_text(encoding="utf-8").splitlines()
    train(trees, arguments.folder, arguments.encoder, arguments.epochs)
    print(f"Wrote {arguments.folder} in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    _main()
