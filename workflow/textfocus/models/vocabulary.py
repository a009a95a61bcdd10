"""What stages that load no model need to know about its tokens. Nothing here imports torch."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from textfocus.core.errors import TextFocusError


class EncodedText(NamedTuple):
    token_ids: np.ndarray
    offsets: np.ndarray  # tokens × (start, end), in characters


class Frame(BaseModel, frozen=True):
    """The special tokens that a model expects around and between texts."""

    prefix: list[int]
    between: list[int]
    suffix: list[int]
    special_ids: dict[str, int]
    substitutes: dict[str, str]  # special tokens that the tokenizer lacks, with their stand-ins
    max_tokens: int

    def wrap(self, token_ids: np.ndarray) -> np.ndarray:
        return np.array([*self.prefix, *token_ids, *self.suffix], dtype=np.int64)

    def separator(self, name: str) -> list[int]:
        if name != "sep" and name not in self.special_ids:
            raise TextFocusError(f"the tokenizer has no {name.upper()}. Change `design.separator`.")
        return self.between if name == "sep" else [self.special_ids[name]]

    def max_text_tokens(self, texts: int = 1, separator: str = "sep") -> int:
        """The most tokens that each of so many texts may have, for all to fit together."""
        special = len(self.prefix + self.suffix) + (texts - 1) * len(self.separator(separator))
        return (self.max_tokens - special) // texts
