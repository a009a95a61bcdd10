"""Load benepar's networks beside transformers 5, which benepar 0.2.0 predates."""

import json
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from transformers import PreTrainedTokenizerBase

from textfocus.core.errors import TextFocusError

WEIGHTS_FILE = "benepar_model.bin"
_VOCABULARY_FILES = ["tokenizer.json", "vocab.*", "*.model"]

# benepar's decoder predates this check of torch's, and a user can do nothing about it.
warnings.filterwarnings("ignore", message=".*TreeCRF.*arg_constraints")


def build_network(settings: dict[str, Any], folder: Path | None = None) -> ChartParser:
    """Build an untrained parser on the encoder in `folder`, or else on the one in `settings`."""
    # Only the earliest released models lack this key, and they were all trained with it on.
    hparams = HParams(**{"force_root_constituent": True, **settings["hparams"]})
    with _special_token_method():
        return ChartParser(
            settings["tag_vocab"],
            settings["label_vocab"],
            settings["char_vocab"],
            hparams,
            pretrained_model_path=folder and str(folder),
        )


def load_network(folder: Path) -> ChartParser:
    """Load the trained network in a folder of benepar's release format."""
    _check_files(folder)
    try:
        settings = json.loads((folder / "config.json").read_bytes())["benepar"]
        network = build_network(settings, folder)
        weights = torch.load(folder / WEIGHTS_FILE, map_location="cpu", weights_only=True)
        # transformers once saved this constant among the weights of BERT-like encoders.
        weights.pop("pretrained_model.embeddings.position_ids", None)
        network.load_state_dict(weights)
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, pickle.PickleError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise TextFocusError(
            f"cannot load the benepar model in {folder} ({cause}). Download or train it again."
        ) from error
    return network.eval()


def _check_files(folder: Path) -> None:
    # Without a vocabulary, transformers would quietly make a tokenizer that knows no words.
    for names in (["config.json"], [WEIGHTS_FILE], _VOCABULARY_FILES):
        if not any(any(folder.glob(name)) for name in names):
            raise TextFocusError(f"{folder} is not a benepar model folder: it has no {names[0]}.")


@contextmanager
def _special_token_method() -> Iterator[None]:
    """Lend tokenizers the removed method that benepar calls while it builds a network."""
    if hasattr(PreTrainedTokenizerBase, "build_inputs_with_special_tokens"):
        yield
        return
    PreTrainedTokenizerBase.build_inputs_with_special_tokens = _wrap_in_special_tokens
    try:
        yield
    finally:
        del PreTrainedTokenizerBase.build_inputs_with_special_tokens


def _wrap_in_special_tokens(tokenizer: Any, ids: list[int]) -> list[int]:
    probe = tokenizer("a", return_special_tokens_mask=True)
    ordinary = [index for index, special in enumerate(probe["special_tokens_mask"]) if not special]
    return [*probe["input_ids"][: ordinary[0]], *ids, *probe["input_ids"][ordinary[-1] + 1 :]]
