"""The ranking, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from textfocus.metrics.statistics import FEWEST_SAMPLES, paired_difference

_CHANCE = 0.5


def describe_ranking(
    ranked: Sequence[Mapping[str, Any]], scores: Mapping[str, pl.DataFrame]
) -> list[str]:
    """`ranked` has the leaderboard's rows for one task, best first, and `scores` is by variant."""
    judged = [
        row for row in ranked if row["ci_low"] is not None and row["mosaics"] >= FEWEST_SAMPLES
    ]
    above = [row for row in judged if row["ci_low"] > _CHANCE]
    sentences = _describe_leader(above, scores) if above else []
    if judged and not above:
        sentences.append("No method scores clearly above chance, which is 0.5.")
    undefined = [row for row in ranked if row["textfocus"] is None]
    groups = {
        "Not clearly above chance (0.5)": [row for row in judged if above and row not in above],
        "Too few mosaics to judge": [row for row in ranked if row not in judged + undefined],
        "No score, since every attribution was zero": undefined,
    }
    return sentences + [f"{what}: {_names(rows)}." for what, rows in groups.items() if rows]


def _describe_leader(
    above: Sequence[Mapping[str, Any]], scores: Mapping[str, pl.DataFrame]
) -> list[str]:
    best, *others = above
    sentences = [
        f"{best['title']} scores highest: {best['textfocus']:.2f}, with a 95% interval from "
        f"{best['ci_low']:.2f} to {best['ci_high']:.2f} on {best['mosaics']:,} mosaics."
    ]
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for row in others:
        lead = paired_difference(scores[best["variant"]], scores[row["variant"]])
        if lead.low is not None and lead.low > 0:
            relation = "is ahead of"
        elif lead.high is not None and lead.high < 0:
            relation = "is behind"
        else:
            relation = "cannot be told apart from"
        groups.setdefault(relation, []).append(row)
    if groups:
        clauses = "; it ".join(f"{relation} {_names(rows)}" for relation, rows in groups.items())
        sentences.append(f"On the mosaics that they share, it {clauses}.")
    return sentences


def _names(rows: Sequence[Mapping[str, Any]]) -> str:
    *first, last = (row["title"] for row in rows)
    return f"{', '.join(first)} and {last}" if first else last
