"""The words behind each pair of confused classes, and whether the mistakes go away without them.

Mistakes are too few to split in halves. So these are counts on the very texts that the words were
chosen on: leads, and no test.
"""

from typing import Any

import polars as pl

from textfocus.audits import schemas
from textfocus.audits.classes import Classes
from textfocus.audits.deletions import Text, Windows, ask
from textfocus.audits.words import holders, occurrences, tally
from textfocus.models.base import Model

_WORDS_FOR_EACH_PAIR = 8
_FEWEST_TEXTS, _MOST_TEXTS, _EXAMPLES = 2, 30, 3
_PAIR = ("class", "rather_than")


def measure_mistakes(
    model: Model, distinct: pl.DataFrame, classes: Classes, budget: int
) -> pl.DataFrame:
    """A row for each pair and word, with the commonest pair and the most corrections first."""
    wrong = distinct.drop_nulls("rather_than")
    chosen = (
        tally(occurrences(wrong, "mistake_values", centred=True), _PAIR)
        .filter(pl.col("attribution") > 0, pl.col("texts") >= _FEWEST_TEXTS)
        .with_columns(rank=pl.int_range(pl.len()).over(_PAIR))
        .filter(pl.col("rank") < _WORDS_FOR_EACH_PAIR)
        .drop("mistakes")
        .join(wrong.group_by(_PAIR).len("mistakes"), on=_PAIR)
        .sort("rank", "mistakes", *_PAIR, descending=[False, True, False, False])
    )
    records = holders(occurrences(wrong), chosen.select(*_PAIR, "word"), _MOST_TEXTS)
    rows, trials = chosen.to_dicts(), []
    for row in rows:
        places = records[row["class"], row["rather_than"], row["word"]] if budget > 0 else []
        trials.append(_trials(model, wrong[places], row["word"]))
        budget -= 2 * int(wrong[places]["words"].list.len().sum())
    answers = ask(model, (one for own in trials for pair in own.values() for one in pair))
    for row, tried in zip(rows, trials, strict=True):
        own = {line: pair for line, pair in tried.items() if all(one in answers for one in pair)}
        true = classes.named(row["rather_than"])
        by_word, by_random = (
            [line for line, pair in own.items() if true in classes.given(answers[pair[i]].outputs)]
            for i in (0, 1)
        )
        row |= _counts(list(own), by_word, by_random) | {"predicted": row["class"]}
    table = pl.DataFrame(rows, schema=dict(schemas.MISTAKES.columns))
    corrected = pl.col("corrected") * (pl.col("corrected") > pl.col("corrected_by_random"))
    order = [-pl.col("mistakes"), "predicted", "rather_than", -corrected, -pl.col("attribution")]
    return table.sort(order, nulls_last=True, maintain_order=True)


def _trials(model: Model, records: pl.DataFrame, word: str) -> dict[int, tuple[Windows, Windows]]:
    """By line, each text without the word, and without as many others."""
    trials = {}
    for record in records.iter_rows(named=True):
        text = Text(model, record)
        places = tuple(place for (place,) in text.places(word))
        without, without_others = text.without(places), text.without(text.random_others(places))
        if without and without_others:
            trials[record["line"]] = (without, without_others)
    return trials


def _counts(lines: list[int], by_word: list[int], by_random: list[int]) -> dict[str, Any]:
    return {
        "measured_texts": len(lines),
        "corrected": len(by_word) if lines else None,
        "corrected_by_random": len(by_random) if lines else None,
        "example_lines": sorted(by_word or lines)[:_EXAMPLES],
    }
