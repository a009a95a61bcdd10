"""Full DeepLIFT's default baseline against UNK: how often each gets a note, and how well it scores.

By default this takes DistilBERT and SST-2's validation split. The rule that chooses the baseline
was set on training rows of SST-2 and Emotion, and on 150 SNLI pairs, which `--first 150` skips.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import harness
import textfocus
from textfocus.explanations.cautions import BaselineCheck
from textfocus.methods.baselines import neutral_token
from textfocus.methods.game import Game, ends_of
from textfocus.ranking.perturbation import eraser_scores, ranked_tokens
from textfocus.stats.intervals import mean_interval
from textfocus.text.words import whole_words

BASELINES = ("unk", "auto")


def notes(classifier: textfocus.Classifier, inputs: list[Any], token: str) -> pl.DataFrame:
    """For each input: its class, that class's probability at both ends, and if it gets the note."""
    subjects = [classifier.bind(classifier.read(texts, whole_words)) for texts in inputs]
    games, check, rows = (
        [Game(one, "logit", token) for one in subjects],
        BaselineCheck(classifier),
        [],
    )
    for game, ends in zip(games, ends_of(games), strict=True):
        probabilities, target = game.subject.probabilities(ends, "logit"), int(ends[0].argmax())
        is_noted = bool(check.notes([game], probabilities, target))
        rows.append((target, *probabilities[:, target].tolist(), is_noted))
    return pl.DataFrame(rows, ["class", "probability", "at_baseline", "is_noted"], orient="row")


def deletions(classifier: textfocus.Classifier, inputs: list[Any], baseline: str) -> Iterator[Any]:
    """For each input, the mean fall in probability without its top tokens, and its values' sum."""
    given = [texts if texts[1:] else texts[0] for texts in inputs]
    found = textfocus.attribute(classifier, given, "deeplift_full", baseline=baseline)
    for texts, (target, values) in zip(inputs, found["target", "values"].rows(), strict=True):
        example = classifier.read(texts, whole_words)
        game = Game(classifier.bind(example), "probability", "deleted")
        order = ranked_tokens(np.array(values)[example.is_text], seed=0)
        scores = eraser_scores(lambda kept, game=game, target=target: game(kept)[:, target], order)
        yield {"class": target, "deletion": scores["comprehensiveness"], "sum": sum(values)}


def compare(name: str, scores: dict[str, pl.Series]) -> None:
    gain = mean_interval((scores["auto"] - scores["unk"]).to_numpy())
    means = ", ".join(f"{baseline} {own.mean():.3f}" for baseline, own in scores.items())
    print(f"{name}: {means}; auto gains {gain[0]:+.3f} ({gain[1]:+.3f} to {gain[2]:+.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=harness.MODEL)
    parser.add_argument("--data", help="a Parquet, CSV or TSV file")
    parser.add_argument("--columns", nargs="+", default=["sentence"], help="a text's, or a pair's")
    options = harness.parse_options(
        None, "baselines", parser, first=0, rows=900, deleted=150, mosaics=50
    )
    file = str(options.data or harness.sst2_file(options))
    separator = "\t" if file.endswith(".tsv") else ","
    table = (
        pl.read_parquet(file)
        if file.endswith(".parquet")
        else pl.read_csv(file, separator=separator, quote_char=None)
    )
    inputs = (
        table.select(options.columns)
        .sample(fraction=1, shuffle=True, seed=0)[options.first :]
        .rows()
    )
    classifier = textfocus.Classifier.load(options.model)
    print(f"{options.model}: auto is {(chosen := neutral_token(classifier))}")

    for baseline, token in zip(BASELINES, ("unk", chosen), strict=True):
        found = notes(classifier, inputs[: options.rows], token)
        found.write_csv(options.out / f"notes-{baseline}.csv")
        print(f"{baseline}: {found['is_noted'].sum()} of {found.height} inputs get the note")
    if chosen == "unk":
        return
    if options.deleted:
        first = inputs[: options.deleted]
        found = {one: pl.DataFrame(deletions(classifier, first, one)) for one in BASELINES}
        compare(f"Deletion, {len(first)} inputs", {one: found[one]["deletion"] for one in found})
        for baseline, own in found.items():
            sums = own.group_by("class").agg(pl.col("sum").mean().round(2)).sort("class").rows()
            print(f"{baseline}: the values' mean sum by predicted class is {dict(sums)}")
    if options.mosaics:
        mosaics, scores = textfocus.build_mosaics(classifier, file, options.mosaics), {}
        for baseline in BASELINES:
            values = textfocus.attribute(classifier, mosaics, "deeplift_full", baseline=baseline)
            by_mosaic = textfocus.score(values, mosaics).group_by("mosaic", maintain_order=True)
            scores[baseline] = by_mosaic.agg(pl.col("textfocus").mean())["textfocus"]
        compare(f"TextFocus, {mosaics.height} mosaics", scores)


if __name__ == "__main__":
    main()
