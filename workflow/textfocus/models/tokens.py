"""Texts to tokens, and the special tokens that go around and between them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import SpecialToken
from textfocus.models.vocabulary import EncodedText, Frame

# A tokenizer that lacks a special token gets the first of these that it has.
_SUBSTITUTES = {
    "unk": ("mask", "pad", "eos"),
    "mask": ("unk", "pad", "eos"),
    "pad": ("eos", "unk", "mask"),
    "cls": ("bos", "eos", "sep"),
    "sep": ("eos", "cls", "bos"),
}


class Tokens:
    def __init__(self, tokenizer: Any, max_tokens: int):
        if not tokenizer.is_fast:
            raise TextFocusError(
                "this tokenizer gives no character offsets. Save the model with a tokenizer.json."
            )
        self.tokenizer = tokenizer
        self._structural_ids = list(set(tokenizer.all_special_ids) - {tokenizer.unk_token_id})
        self.frame = self._find_frame(max_tokens)

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Tokens without special ones. A `[SEP]` within a text is read as its characters."""
        if not texts:
            return []
        batch = self.tokenizer(
            list(texts),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        encoded = (
            EncodedText(np.array(ids, dtype=np.int64), np.array(offsets, np.int64).reshape(-1, 2))
            for ids, offsets in zip(batch["input_ids"], batch["offset_mapping"], strict=True)
        )
        return list(map(self._spelt_out, texts, encoded))

    def _spelt_out(self, text: str, encoded: EncodedText) -> EncodedText:
        """A Unigram vocabulary, as XLM-R's, matches `<s>` as a piece: encode its halves apart."""
        spans = encoded.offsets[np.isin(encoded.token_ids, self._structural_ids)].tolist()
        cuts = [0, *(end - 1 for start, end in spans if end - start > 1), len(text)]
        if len(cuts) == 2:
            return encoded
        parts = self.encode([text[start:end] for start, end in pairwise(cuts)])
        return EncodedText(
            np.concatenate([part.token_ids for part in parts]),
            np.concatenate([part.offsets + cut for part, cut in zip(parts, cuts, strict=False)]),
        )

    def special_id(self, name: SpecialToken) -> int:
        if name not in self.frame.special_ids:
            raise TextFocusError(
                f"the tokenizer has no {name.upper()} token and no substitute for it. "
                f"Choose one of: {', '.join(self.frame.special_ids) or 'none'}."
            )
        return self.frame.special_ids[name]

    def _find_frame(self, max_tokens: int) -> Frame:
        special_ids, substitutes = {}, {}
        for name in get_args(SpecialToken):
            for choice in (name, *_SUBSTITUTES[name]):
                if (token_id := getattr(self.tokenizer, f"{choice}_token_id", None)) is not None:
                    special_ids[name] = token_id
                    if choice != name:
                        substitutes[name] = self.tokenizer.convert_ids_to_tokens(token_id)
                    break
        prefix, suffix = self._special_runs("a")
        _, between, _ = self._special_runs("a", "b")
        if not between and "sep" in special_ids:
            between = [special_ids["sep"]]
        return Frame(
            prefix=prefix,
            between=between,
            suffix=suffix,
            special_ids=special_ids,
            substitutes=substitutes,
            max_tokens=max_tokens,
        )

    def _special_runs(self, *texts: str) -> list[list[int]]:
        """The ids that the tokenizer puts before, between and after these texts."""
        encoded = self.tokenizer(*texts)
        runs: list[list[int]] = [[] for _ in range(len(texts) + 1)]
        place = 0
        for token_id, sequence in zip(encoded["input_ids"], encoded.sequence_ids(), strict=True):
            if sequence is None:
                runs[place].append(token_id)
            else:
                place = sequence + 1
        return runs
