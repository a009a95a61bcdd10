"""Integrated Gradients to 1% completeness error, against Captum with its steps doubled from 16.

Both explain each mosaic's first target, and stop by the same tolerance. The first `--references`
mosaics are also judged by 1,000-step results, which are saved, since they outlast the race.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from captum.attr import LayerIntegratedGradients

import harness
from textfocus import Attribution, Classifier, Example, build_mosaics
from textfocus.core.hashes import stable_hash
from textfocus.methods.gradients.integrated_gradients import BaselinePath, along_paths
from textfocus.methods.options import IntegratedGradientsSettings
from textfocus.methods.stream import load_method, stream
from textfocus.tasks.blocks import example_of

SETTINGS = IntegratedGradientsSettings(max_nodes=1024)
REFERENCE_STEPS = 1000
MOSAICS_IN_A_TURN = 5
# The rule that places the steps was tuned on the first so many.
TUNING_MOSAICS = 20


def reference(classifier: Classifier, example: Example, folder: Path) -> np.ndarray:
    """By Gauss-Legendre, the rule that Captum uses."""
    key = stable_hash(harness.MODEL, *example.targets, *example.token_ids.tolist())
    if not (file := folder / f"reference-{key}.npy").exists():
        nodes, weights = np.polynomial.legendre.leggauss(REFERENCE_STEPS)
        path = BaselinePath(classifier.bind(example), SETTINGS)
        _, slopes = along_paths([path], {0: (nodes + 1) / 2})[0]
        np.save(file, np.tensordot(weights / 2, slopes, 1))
    return np.load(file)


def with_captum(
    classifier: Classifier, example: Example, batch_size: int, most: int = SETTINGS.max_nodes
) -> Attribution:
    """On the stock model."""
    model, [target] = classifier.model, example.targets
    ids = torch.tensor(example.token_ids, device=classifier.device)[None]
    is_text = torch.tensor(example.is_text, device=classifier.device)
    baseline = ids.masked_fill(is_text, classifier.tokenizer.unk_token_id)
    change = -model(torch.cat([ids, baseline])).logits[:, target].diff().cpu().numpy()
    allowed = max(SETTINGS.tolerance * abs(change), SETTINGS.absolute_tolerance)
    explainer = LayerIntegratedGradients(lambda x: model(x).logits, model.get_input_embeddings())
    steps, calls = 16, 2
    while True:
        found = explainer.attribute(
            ids, baseline, target, n_steps=steps, internal_batch_size=batch_size
        )
        values, calls = found.sum(-1).cpu().numpy(), calls + steps
        gap = abs(change - values.sum(-1))
        if gap <= allowed or steps >= most:
            return Attribution(values, calls, gap / abs(change), gap <= allowed)
        steps *= 2


def ours(classifier: Classifier, examples: Sequence[Example]) -> list[tuple[Attribution, float]]:
    """The mosaics share their batches, so each gets seconds in proportion to its tokens' passes."""
    subjects = [classifier.bind(example) for example in examples]
    method = load_method("integrated_gradients")
    results, seconds = harness.clocked(list, stream(method, classifier, subjects, SETTINGS))
    work = np.array([result.model_calls * result.values.size for result in results])
    return list(zip(results, seconds * work / work.sum(), strict=True))


def peer(
    classifier: Classifier, examples: Sequence[Example], batch_size: int
) -> list[tuple[Attribution, float]]:
    return [harness.clocked(with_captum, classifier, example, batch_size) for example in examples]


def race(
    classifier: Classifier, mosaics: pl.DataFrame, folder: Path, judged: int
) -> Iterator[dict[str, Any]]:
    examples = [
        replace(one, targets=one.targets[:1]) for one in map(example_of, mosaics.to_dicts())
    ]
    references = [reference(classifier, one, folder) for one in examples[:judged]]
    typical = sorted(examples, key=lambda example: len(example.token_ids))[len(examples) // 2]
    ours(classifier, [typical])
    sizes = (2, 4, 8, 16) if classifier.device.type == "cpu" else (16, 64, 256)
    batch_size = harness.fastest(partial(with_captum, classifier, typical, most=sizes[-1]), sizes)
    for turn, start in enumerate(range(0, len(examples), MOSAICS_IN_A_TURN)):
        group = examples[start : start + MOSAICS_IN_A_TURN]
        sides, _ = harness.in_turn(
            turn,
            our=partial(ours, classifier, group),
            peer=partial(peer, classifier, group, batch_size),
        )
        for place in range(len(group)):
            apart = harness.distance(*(sides[side][place][0].values for side in ("our", "peer")))
            row = {
                "mosaic": mosaics["mosaic"][start + place],
                "peer_batch": batch_size,
                "l2_apart": apart,
            }
            for side in ("our", "peer"):
                result, seconds = sides[side][place]
                row |= {
                    f"{side}_seconds": seconds,
                    f"{side}_calls": result.model_calls,
                    f"{side}_error": result.completeness_error.item(),
                    f"{side}_converged": result.converged.item(),
                }
                if start + place < len(references):
                    row[f"{side}_l2"] = harness.distance(result.values, references[start + place])
            yield row


def main() -> None:
    sizes = {"first": TUNING_MOSAICS, "mosaics": 20, "references": 0}
    options = harness.parse_options(__doc__, "integrated_gradients", None, **sizes)
    classifier, file = Classifier.load(harness.MODEL), harness.sst2_file(options)
    mosaics = build_mosaics(classifier, file, options.first + options.mosaics)[options.first :]
    rows = race(classifier, mosaics, options.out, options.references)
    table = harness.collect(rows, options.out / "race.csv")
    print("Times faster:", harness.ratio(table["peer_seconds"], table["our_seconds"]))
    print("Times fewer calls:", harness.ratio(table["peer_calls"], table["our_calls"]))
    print("Converged:", table.select(pl.col("^.*_converged$").sum()).row(0, named=True))
    for l2 in table.select("^.*l2.*$"):
        print(f"{l2.name}: median {l2.median():.2%}, most {l2.max():.2%}")


if __name__ == "__main__":
    main()
