"""What reduced precision does to each method's scores. It measures no time.

Many CPUs take minutes for one 16-bit pass. On a CPU the products are therefore emulated as a GPU's
tensor cores compute them: 16-bit factors, a float32 sum, and a 16-bit result.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import polars as pl
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import harness
import textfocus
from textfocus.stats.mosaic_means import paired_difference

# Each method runs on one in so many of the mosaics.
THINNING = {
    "gradient": 1,
    "gradient_x_activation": 1,
    "deeplift": 1,
    "deeplift_full": 1,
    "integrated_gradients": 2,
    "lime": 4,
}
_PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default)


class WideProducts(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func not in _PRODUCTS:
            return func(*args, **kwargs or {})
        return func(*(matrix.float() for matrix in args), **kwargs or {}).to(args[-1].dtype)


def effects(classifier: textfocus.Classifier, mosaics: pl.DataFrame) -> Iterator[dict[str, Any]]:
    for method, thinning in THINNING.items():
        few = mosaics[: max(2, mosaics.height // thinning)]
        exact = textfocus.attribute(classifier, few, method)
        before = textfocus.score(exact, few)
        for precision in ("bfloat16", "float16"):
            with WideProducts() if classifier.device.type == "cpu" else nullcontext():
                reduced = textfocus.attribute(classifier, few, method, precision=precision)
            after = textfocus.score(reduced, few)
            pairs = zip(reduced["values"].to_numpy(), exact["values"].to_numpy(), strict=True)
            yield {
                "method": method,
                "precision": precision,
                "mosaics": few.height,
                **paired_difference(after, before).columns("change"),
                "largest_change": (after["textfocus"] - before["textfocus"]).abs().max(),
                "median_l2": float(np.nanmedian([harness.distance(*pair) for pair in pairs])),
                "calls_ratio": reduced["model_calls"].sum() / exact["model_calls"].sum(),
                "completeness_error": reduced["completeness_error"].median(),
            }


def main() -> None:
    options = harness.parse_options(__doc__, "precision", mosaics=20)
    classifier = textfocus.Classifier.load(harness.MODEL)
    rows = effects(classifier, harness.sst2_mosaics(classifier, options))
    harness.collect(rows, options.out / "effects.csv")


if __name__ == "__main__":
    main()
