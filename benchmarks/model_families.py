"""Does `explain` give the stock model's values for each of transformers' sequence classifiers?

Each family gets a tiny model with each kind of tokenizer that suits it, and four inputs: a text, a
pair, a text that is too long, and a batch. The exit status is 1 on a traceback or a wrong value.
"""

import argparse
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
from transformers.models.auto.tokenization_auto import (
    TOKENIZER_MAPPING_NAMES,
    tokenizer_class_from_name,
)

import textfocus
from harness import collect
from textfocus.models.checkpoints import choose_device
from tiny_families import LAYOUTS, layouts_for, tiny_model

INPUTS = {
    "text": "the films is not dull, a fine cast",
    "pair": ("the cast is fine", "it is slowly dull"),
    "long": " ".join(["it is not a slow film, the cast is fine"] * 8),
    "batch": ["it is dull", "the film is not slow, a fine cast", "it is fine", "a slow film"],
}
# Each method's token for an absent word: the first of these that the tokenizer has.
METHODS = {"occlusion": ("mask", "unk", "eos"), "deeplift_full": ("unk", "mask", "eos")}
# From best to worst. A family's outcome is the worst of its cases'.
OUTCOMES = ["matches", "refused", "wrong", "traceback"]
_TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}


class Stock:
    """The model as a user of transformers runs it, on its tokenizer's own encoding."""

    def __init__(self, model: Any, tokenizer: Any, texts: list[str]):
        self._model, self._tokenizer = model, tokenizer
        self._inputs = tokenizer(*texts, return_tensors="pt", return_offsets_mapping=True)
        self._starts, self._ends = self._inputs.pop("offset_mapping")[0].numpy().T
        self.fields = np.array([-1 if i is None else i for i in self._inputs.sequence_ids()])

    def tokens_of(self, word: "textfocus.Phrase") -> np.ndarray:
        return (self.fields == word.field) & (self._starts < word.end) & (self._ends > word.start)

    @torch.no_grad()
    def logits(self, absent: np.ndarray | None = None, roles: tuple[str, ...] = ()) -> np.ndarray:
        model, ids = self._model, self._inputs["input_ids"].clone()
        if absent is not None:
            found = (getattr(self._tokenizer, f"{role}_token_id") for role in roles)
            ids[0, absent] = replacement = next(each for each in found if each is not None)
            if replacement == self._tokenizer.pad_token_id:
                # Or a decoder would take a replaced last word for padding, and read an earlier one.
                model = deepcopy(model)
                model.config.get_text_config().pad_token_id = None
        inputs = {**self._inputs, "input_ids": ids}
        return model(**{n: x.to(model.device) for n, x in inputs.items()}).logits[0].cpu().numpy()


def check(model: Any, tokenizer: Any, given: Any, method: str) -> None:
    """Raises AssertionError unless every class's output and values are the stock model's."""
    inputs = given if isinstance(given, list) else [given]
    settings = {"truncate": True, "baseline": METHODS[method][0]}
    for explanation in textfocus.explain((model, tokenizer), inputs, method, **settings):
        _compare(explanation, model, tokenizer, method)


def _compare(first: "textfocus.Explanation", model: Any, tokenizer: Any, method: str) -> None:
    stock = Stock(model, tokenizer, [first.text, first.pair] if first.pair else [first.text])
    whole, empty = stock.logits(), stock.logits(stock.fields >= 0, METHODS[method])
    by_class = [first.for_class(index) for index in range(len(whole))]
    values = np.array([[word.value for word in each.levels[0]] for each in by_class]).T
    compared = {
        "output": ([each.output for each in by_class], whole),
        "baseline's output": ([each.baseline_output for each in by_class], empty),
    }
    if method == "occlusion":
        without = [stock.logits(stock.tokens_of(word), METHODS[method]) for word in first.levels[0]]
        compared["values"] = values, whole - np.array(without)
    else:
        compared["sum"] = values.sum(0), whole - empty
    for name, (found, expected) in compared.items():
        gap = np.abs(found - expected).max()
        assert np.allclose(found, expected, **_TOLERANCE), f"{name} off by {gap:.2g}"


def usable_model(family: str, layout: str) -> tuple[Any, Any]:
    """Raises if the stock model fails, or ignores its text, which would make any check pass."""
    model, tokenizer = tiny_model(family, LAYOUTS[layout])
    model.to(choose_device("auto"))
    Stock(model, tokenizer, list(INPUTS["pair"])).logits()
    stock = Stock(model, tokenizer, [INPUTS["text"]])
    empty = stock.logits(stock.fields >= 0, METHODS["occlusion"])
    if not np.abs(stock.logits() - empty).max() > 10 * _TOLERANCE["atol"]:
        raise ValueError("its output does not depend on the text")
    return model, tokenizer


def cases(family: str, layouts: list[str]) -> Iterator[dict[str, str]]:
    """The outcome of each method on each tokenizer and input, with its cause."""
    for layout in layouts:
        try:
            parts = usable_model(family, layout)
        except Exception as error:  # each architecture fails in its own way
            yield {"tokenizer": layout, "outcome": "not built", "cause": _cause(error)}
            continue
        for method in METHODS:
            for name, given in INPUTS.items():
                case = {"tokenizer": layout, "method": method, "input": name}
                try:
                    check(*parts, given, method)
                    yield case | {"outcome": "matches", "cause": ""}
                except Exception as error:
                    kinds = {textfocus.TextFocusError: "refused", AssertionError: "wrong"}
                    outcome = kinds.get(type(error), "traceback")
                    yield case | {"outcome": outcome, "cause": _cause(error)}


def judged(family: str) -> dict[str, Any]:
    found = list(cases(family, layouts_for(family)))
    built = dict.fromkeys(case["tokenizer"] for case in found if "method" in case)
    row, causes = {"family": family, "tokenizers": " ".join(built)}, {}
    for method in METHODS:
        own = [case for case in found if case.get("method") == method]
        worst = max(own, key=lambda case: OUTCOMES.index(case["outcome"]), default=found[0])
        row[method] = worst["outcome"]
    for case in found:
        causes.setdefault(case["cause"], f"{case['tokenizer']} {case.get('input', '')}".strip())
    return row | {"causes": " | ".join(f"{at}: {cause}" for cause, at in causes.items() if cause)}


def lacks_offsets(family: str) -> bool:
    """Whether the family's published tokenizer is of the kind that `explain` refuses."""
    name = TOKENIZER_MAPPING_NAMES.get(family)
    own = tokenizer_class_from_name(name) if name else None
    return own is not None and not issubclass(own, transformers.PreTrainedTokenizerFast)


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="by default all")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks/model_families"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    families = options.families or MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
    table = collect(map(judged, families), options.out / "families.csv")
    print(f"transformers {transformers.__version__}, {len(table)} families")
    for method in METHODS:
        print(f"{method}:", dict(Counter(table[method])))
    print("Their own tokenizers give no offsets:", *filter(lacks_offsets, families))
    sys.exit(any(table[method].is_in(["wrong", "traceback"]).any() for method in METHODS))


if __name__ == "__main__":
    main()
