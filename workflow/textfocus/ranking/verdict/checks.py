"""What could make the best method's score misleading."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from textfocus.ranking.names import listed, with_titles
from textfocus.ranking.verdict.standings import Standings

# A score above this, on a model that knows nothing, does not come from the model.
_MOST_WHEN_RANDOMISED = 0.6
_LEAST_PREMISE = 0.8
_LEAST_CONVERGED = 0.9

Rows = Sequence[Mapping[str, Any]]


class Check(NamedTuple):
    name: str
    result: str  # passed, failed, unclear or not run
    detail: str


def run_checks(variant: str, standings: Standings, tables: Mapping[str, Rows]) -> list[Check]:
    """`tables` has the rows of the experiments that have run."""

    def rows(experiment: str) -> Rows:
        return [row for row in tables.get(experiment, ()) if row["task"] == standings.task]

    checks = [
        _lexicon(variant, standings),
        _sparsity(variant, standings),
        _randomised(variant, rows("randomised_model")),
        _premise(rows("premise")),
        _second_opinions([row for row in rows("second_opinions") if row["variant"] == variant]),
    ]
    if (share := standings.board.filter(variant=variant)["converged_share"].item()) is not None:
        detail = f"It met its stopping rule on {share:.0%} of the mosaics."
        checks.append(Check("Convergence", _result(share >= _LEAST_CONVERGED), detail))
    return checks


def _result(passed: bool, failed: bool = True) -> str:
    return "passed" if passed else "failed" if failed else "unclear"


def _not_run(name: str, target: str) -> Check:
    return Check(name, "not run", f"See the target {target}.")


def _lexicon(variant: str, standings: Standings) -> Check:
    if (pair := standings.pair(variant, "lexicon")) is None:
        return Check("Lexicon", "unclear", "The lexicon has too few scores.")
    return Check(
        "Lexicon",
        _result(pair["ahead"], failed=pair["lead"] <= 0),
        f"Its lead over a lexicon that never sees the model is {pair['lead']:+.2f} "
        f"({pair['lead_low']:+.2f} to {pair['lead_high']:+.2f}).",
    )


def _sparsity(variant: str, standings: Standings) -> Check:
    ahead = standings.sparse_comparisons.filter("ahead", other=variant)["variant"].to_list()
    titles = with_titles(standings.board).filter(pl.col("variant").is_in(ahead))["title"].to_list()
    trailed = listed(titles) if titles else "no other"
    detail = f"With only each method's largest fifth of attributions kept, it trails {trailed}."
    return Check("Equal sparsity", _result(not titles), detail)


def _randomised(variant: str, rows: Rows) -> Check:
    name, randomised = "Randomised model", f"{variant}.randomise_model-true"
    row = next((row for row in rows if row["variant"] == randomised), None)
    if row is None:
        return _not_run(name, "randomised_model")
    if row["textfocus"] is None:
        return Check(name, "passed", "With random weights it attributes nothing.")
    failed = (row["ci_low"] or 0) > _MOST_WHEN_RANDOMISED
    falls = row["difference_high"] is not None and row["difference_high"] < 0
    return Check(
        name,
        _result(falls and row["textfocus"] < _MOST_WHEN_RANDOMISED, failed),
        f"With random weights it scores {row['textfocus']:.2f}, on {row['mosaics']:,} mosaics.",
    )


def _premise(rows: Rows) -> Check:
    if not rows:
        return _not_run("Premise", "premise")
    [row] = rows
    return Check(
        "Premise",
        _result(row["holds"] >= _LEAST_PREMISE, failed=row["ci_high"] < _LEAST_PREMISE),
        f"{row['holds']:.0%} of {row['texts']:,} texts push the model the way that their mosaic "
        "assumes.",
    )


def _second_opinions(rows: Rows) -> Check:
    if not rows:
        return _not_run("Second opinions", "second_opinions")
    better = sum((row["gain_low"] or 0) > 0 for row in rows)
    return Check(
        "Second opinions",
        _result(better == len(rows), failed=any(row["gain"] <= 0 for row in rows)),
        f"It clearly beats a random order on {better} of {len(rows)} tests that remove tokens.",
    )
