"""Compare a second model with the audited one: on every row, and on the words that were tested."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import binomtest, false_discovery_control

from textfocus.audits import schemas
from textfocus.audits.candidates import Candidate
from textfocus.audits.insertion import Trial, run_trials
from textfocus.audits.outcomes import AuditedModel, Outcome, Windows, windows_of
from textfocus.audits.words import IS_MISTAKE, IS_PREDICTED, texts_of
from textfocus.stats.sign_flips import FEWEST_DIFFERENCES, flip_signs
from textfocus.tasks.classes import Side

LEVEL = 0.05  # of the paired test, and as a rate of false discoveries among the words
# A word's effect must change by so many times the least effect that is a finding.
_LEAST_CHANGE = 2


class PairedTest(NamedTuple):
    """McNemar's exact test of whether the second model mends as many texts as it breaks."""

    mended: int
    broken: int
    p_value: float

    @property
    def differs(self) -> bool:
        return self.p_value <= LEVEL


def compare_rows(second: AuditedModel, rows: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each of `rows` whose prediction differs, without its `top_words`.

    `records` are the first model's. Its `outcome` is `mended`, `broken`, `still wrong` or, for a
    row without a label, `changed`.
    """
    first = (
        records.filter(IS_PREDICTED)
        .group_by("line")
        .agg(
            classes=pl.col("class").filter(pl.col("class").is_in(second.classes.names)),
            predicted=pl.first("predicted"),
            spelt_label=pl.first("label"),
            was_wrong=IS_MISTAKE.any(),
        )
    )
    both = rows.join(first, on="line", maintain_order="left").to_dicts()
    inputs = [windows_of(second.model, texts_of(row)) for row in both]
    outcomes = second.ask(filter(None, inputs), "predicting with the second model")
    changes = []
    for row, windows in zip(both, inputs, strict=True):
        if windows is None:
            continue
        decisions = second.classes.decide(outcomes[windows].outputs, row["label"])
        given = {one.predicted.name for one in decisions} & set(second.classes.names)
        if given == set(row["classes"]):
            continue
        is_wrong = any(one.rather_than for one in decisions)
        outcome = "mended" if not is_wrong else "still wrong" if row["was_wrong"] else "broken"
        changed = {
            "compared_predicted": second.predicted(outcomes[windows]),
            "label": row["spelt_label"],
            "outcome": outcome if row["label"] else "changed",
            "text": "\n".join(texts_of(row)),
        }
        changes.append(row | changed)
    return pl.DataFrame(changes, schema=dict(schemas.CHANGES.columns))


def paired_test(changes: pl.DataFrame) -> PairedTest:
    """Copies of a row count once."""
    outcomes = changes.unique(["text", "label"])["outcome"].to_list()
    mended, broken = outcomes.count("mended"), outcomes.count("broken")
    return PairedTest(
        mended, broken, binomtest(mended, mended + broken).pvalue if mended + broken else 1
    )


def compare_words(
    first: AuditedModel,
    second: AuditedModel,
    trials: Mapping[Candidate, Sequence[Trial]],
    least_effect: float,
) -> pl.DataFrame:
    """Return each word's effect on both models when it is inserted into the same hosts.

    Only hosts that both models predict alike count, since in the others any word would seem to
    differ. The words that have `changed` come first, by the size of their `difference`.
    """
    outcomes, rows = [run_trials(audited, trials) for audited in (first, second)], []
    for candidate, own in trials.items():
        alike = [
            trial
            for trial in own
            if _given(first, outcomes[0][trial.whole]) == _given(second, outcomes[1][trial.whole])
        ]
        if len(alike) < FEWEST_DIFFERENCES:
            continue
        before, odds_before = _effects(first.classes.named(candidate.name), outcomes[0], alike)
        after, odds_after = _effects(second.classes.named(candidate.name), outcomes[1], alike)
        change = flip_signs(after - before)
        # A probability can change only because the host's has, so the log-odds must change too.
        gains = np.sign(change.mean) * np.array([after - before, odds_after - odds_before])
        figures = {
            "inserted_effect": before.mean(),
            "compared_effect": after.mean(),
            "difference": change.mean,
            "difference_low": change.low,
            "difference_high": change.high,
            "p": min(1.0, 2 * max(flip_signs(gain).p_value for gain in gains)),
        }
        rows.append(candidate.key | figures)
    for row, q_value in zip(rows, false_discovery_control([row["p"] for row in rows]), strict=True):
        matters = max(row["inserted_effect"], row["compared_effect"]) >= least_effect
        matters &= abs(row["difference"]) >= _LEAST_CHANGE * least_effect
        row |= {"q_value": q_value, "changed": bool(matters and q_value <= LEVEL)}
    table = pl.DataFrame(rows, schema=dict(schemas.CHANGED_WORDS.columns))
    return table.sort(~pl.col("changed"), -pl.col("difference").abs(), "class", "word")


def _given(audited: AuditedModel, outcome: Outcome) -> set[str]:
    """The names of an outcome's classes, which two models may have in different orders."""
    return {side.name for side in audited.classes.given(outcome.outputs)}


def _effects(
    side: Side, outcomes: Mapping[Windows, Outcome], trials: Sequence[Trial]
) -> np.ndarray:
    """What the word adds in each host beyond a random one: to the support, and to the log-odds."""
    scales = [partial(scale, side=side) for scale in (Outcome.support, Outcome.log_odds)]
    return np.array([[trial.gain(outcomes, scale) for trial in trials] for scale in scales])
