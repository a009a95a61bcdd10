"""Scoring and statistics for many mosaics, against the same for a tenth of them.

The mosaics are real. The attributions are the controls', since their values do not change the
cost: each also stands in for methods, to make a ranking of ten. The word test's outputs are noise.
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import harness
import textfocus
from textfocus.data.files import read_table
from textfocus.data.rows import order_rows
from textfocus.models.wrappers import as_model
from textfocus.pipeline.config import Config
from textfocus.pipeline.steps.mosaics import run_control, score_mosaics
from textfocus.pipeline.steps.rank import standings_of
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.judgement import judge
from textfocus.ranking.word_test import WAYS
from textfocus.tasks.classification import Classification
from textfocus.tasks.classification.predictions import classify

SHARD_SIZE = Config.model_fields["shard_size"].default
MASKS = Config.model_fields["word_test_masks"].default
CONTROLS = Classification.controls
VARIANTS = (*CONTROLS, *(f"method_{number}" for number in range(7)))


def shards(folder: Path, count: int) -> list[Path]:
    return [folder / f"{start}.parquet" for start in range(0, count, SHARD_SIZE)]


def prepare(options: argparse.Namespace, folder: Path) -> None:
    classifier = textfocus.Classifier.load(harness.MODEL)
    rows, _ = order_rows(read_table(harness.sst2_file(options)).rows, seed=0, block_rows=1000)
    labelled = classify(
        as_model(classifier), rows.with_columns(label_index=pl.col("label").cast(pl.Int32))
    )
    schemas.PREDICTIONS.write(labelled, folder / "labelled.parquet")
    parts = harness.sst2_mosaics(classifier, options).iter_slices(SHARD_SIZE)
    for part, path in zip(parts, shards(folder / "mosaics", options.mosaics), strict=True):
        schemas.MOSAICS.write(part, path, classes=classifier.classes)
        schemas.REMOVALS.write(removals(part), folder / "removals" / path.name)
    controls(folder, options.mosaics)
    for variant, name in zip(VARIANTS, cycle(CONTROLS)):
        parts = schemas.ATTRIBUTIONS.read(folder / f"{name}.parquet").iter_slices(2 * SHARD_SIZE)
        for part, path in zip(parts, attributions(folder, variant, options.mosaics), strict=True):
            schemas.ATTRIBUTIONS.write(part, path)


def attributions(folder: Path, variant: str, count: int) -> list[Path]:
    return shards(folder / "sst2" / "main" / variant, count)


def removals(mosaics: pl.DataFrame) -> pl.DataFrame:
    rows = mosaics.select("mosaic", "segments", target="targets").explode("target")
    random, lengths = np.random.default_rng(0), rows["segments"].list.len()
    kept = [(random.random(len(WAYS) * MASKS * length) < 0.5).tolist() for length in lengths]
    outputs = {way: pl.Series(random.random((rows.height, MASKS)).tolist()) for way in WAYS}
    return rows.with_columns(kept=pl.Series(kept), **outputs)


def controls(folder: Path, count: int) -> None:
    mosaics, labelled = shards(folder / "mosaics", count), folder / "labelled.parquet"
    for name in CONTROLS:
        run_control(name, mosaics, labelled, 1000, count, 0, folder / f"{name}.parquet")


def scoring(folder: Path, count: int) -> None:
    for variant in VARIANTS:
        output = folder / "scores" / f"{variant}.parquet"
        score_mosaics(
            attributions(folder, variant, count), shards(folder / "mosaics", count), output
        )


def statistics(folder: Path, count: int) -> None:
    shared = {"task": "sst2", "model": harness.MODEL, "design": "main", "mosaics": count}
    arms = [
        Arm(**shared, variant=v, method=v, file=folder / f"scores/{v}.parquet") for v in VARIANTS
    ]
    every = [shard for variant in VARIANTS for shard in attributions(folder, variant, count)]
    standings = standings_of(arms, every, shards(folder / "removals", count))
    standings.by_class()
    judge(standings, {})


def rounds(options: argparse.Namespace, folder: Path) -> Iterator[dict[str, Any]]:
    for number in range(options.rounds):
        for count in (options.mosaics // 10, options.mosaics)[:: -1 if number % 2 else 1]:
            for stage in (controls, scoring, statistics):
                (_, seconds), peak = harness.apart(harness.clocked, stage, folder, count)
                facts = {"stage": stage.__name__, "round": number, "mosaics": count}
                yield facts | {"seconds": seconds, "gigabytes": peak}


def main() -> None:
    options = harness.parse_options(__doc__, "scale", mosaics=100_000, rounds=3)
    with tempfile.TemporaryDirectory(dir=options.out) as folder:
        harness.apart(prepare, options, Path(folder))
        table = harness.collect(rounds(options, Path(folder)), options.out / "stages.csv")
    for stages in (["controls"], ["scoring"], ["statistics"], ["scoring", "statistics"]):
        chosen = table.filter(table["stage"].is_in(stages))
        totals = chosen.pivot("mosaics", index="round", values="seconds", aggregate_function="sum")
        many, few = totals[str(options.mosaics)], totals[str(options.mosaics // 10)]
        print(
            f"{' and '.join(stages)}: {few.mean():.1f} s and {many.mean():.1f} s, a ratio of "
            f"{harness.ratio(many, few)}, in at most {chosen['gigabytes'].max():.2f} GB"
        )


if __name__ == "__main__":
    main()
