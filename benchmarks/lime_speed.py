"""LIME for both classes, against Captum's LimeBase once for each, on the same samples."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import torch
from captum._utils.models.linear_model import SkLearnLasso
from captum.attr import LimeBase

import harness
from textfocus import Classifier, Example
from textfocus.methods.options import LimeSettings
from textfocus.methods.perturbation.lime import draw_samples, lime


def with_captum(
    classifier: Classifier, example: Example, settings: LimeSettings, batch_size: int
) -> np.ndarray:
    """On the stock model. Each batch is padded only to its own longest sample."""
    device, pad = classifier.device, classifier.tokenizer.pad_token_id
    ids = torch.tensor(example.token_ids, device=device)[None]
    is_text = torch.tensor(example.is_text, device=device)
    words = classifier.embed(example.token_ids[example.is_text])
    whole = words.sum(0, keepdim=True)

    def logits(batch: torch.Tensor) -> torch.Tensor:
        batch = batch[:, : (batch != pad).sum(1).max()]
        return classifier.model(batch, attention_mask=batch != pad).logits

    def samples(_: torch.Tensor, **__: Any) -> Iterator[torch.Tensor]:
        kept = draw_samples(len(words), example.seed, settings)
        yield from torch.tensor(kept, device=device).float().split(1)

    def shortened(kept: torch.Tensor, _: torch.Tensor, **__: Any) -> torch.Tensor:
        left = ids[:, (~is_text).masked_scatter(is_text, kept.bool())]
        return torch.nn.functional.pad(left, (0, ids.shape[1] - left.shape[1]), value=pad)

    def similarity(_: Any, __: Any, kept: torch.Tensor, **___: Any) -> torch.Tensor:
        return torch.cosine_similarity(kept @ words, whole).clamp(min=0)

    lasso = SkLearnLasso(alpha=settings.lasso)
    explainer = LimeBase(logits, lasso, similarity, samples, True, shortened, None)
    sizes = {"n_samples": settings.samples, "perturbations_per_eval": batch_size}
    fits = [explainer.attribute(ids, target, **sizes).clone() for target in example.targets]
    return example.pad_special(torch.cat(fits).cpu().numpy())


def ours(classifier: Classifier, example: Example, settings: LimeSettings) -> np.ndarray:
    return next(lime([classifier.bind(example)], settings)).values


def race(classifier: Classifier, mosaics: pl.DataFrame) -> Iterator[dict[str, Any]]:
    examples, settings = harness.seeded_examples(mosaics, "lime"), LimeSettings()
    warm_up = (classifier, examples[0], LimeSettings(samples=64))
    ours(*warm_up)
    sizes = (2, 4, 8, 16, 32) if classifier.device.type == "cpu" else (16, 32, 64)
    batch_size = harness.fastest(partial(with_captum, *warm_up), sizes)
    for number, example in enumerate(examples):
        values, seconds = harness.in_turn(
            number,
            our=partial(ours, classifier, example, settings),
            peer=partial(with_captum, classifier, example, settings, batch_size),
        )
        difference = float(np.abs(values["our"] - values["peer"]).max())
        yield {"mosaic": number, **seconds, "peer_batch": batch_size, "difference": difference}


def main() -> None:
    options = harness.parse_options(__doc__, "lime", mosaics=8)
    classifier = Classifier.load(harness.MODEL)
    rows = race(classifier, harness.sst2_mosaics(classifier, options))
    table = harness.collect(rows, options.out / "race.csv")
    print("Times faster:", harness.ratio(table["peer_seconds"], table["our_seconds"]))
    print(f"Largest difference in a weight: {table['difference'].max():.1e}")


if __name__ == "__main__":
    main()
