"""What could make the best method's score misleading."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from textfocus.ranking.names import listed, with_titles
from textfocus.ranking.verdict.standings import Standings

_LEAST_CONVERGED = 0.9

Rows = Sequence[Mapping[str, Any]]


class Check(NamedTuple):
    name: str
    result: str  # passed, failed, unclear or not run
    detail: str


def run_checks(variant: str, standings: Standings, of_experiments: Sequence[Check]) -> list[Check]:
    """The checks that the ranking itself allows, with those `of_experiments` among them."""
    checks = [_lexicon(variant, standings), _sparsity(variant, standings), *of_experiments]
    if (share := standings.board.filter(variant=variant)["converged_share"].item()) is not None:
        detail = f"It met its stopping rule on {share:.0%} of the mosaics."
        checks.append(Check("Convergence", outcome(share >= _LEAST_CONVERGED), detail))
    return checks


def outcome(passed: bool, failed: bool = True) -> str:
    return "passed" if passed else "failed" if failed else "unclear"


def _lexicon(variant: str, standings: Standings) -> Check:
    if (pair := standings.pair(variant, "lexicon")) is None:
        return Check("Lexicon", "unclear", "The lexicon has too few scores.")
    return Check(
        "Lexicon",
        outcome(pair["ahead"], failed=pair["lead"] <= 0),
        f"Its lead over a lexicon that never sees the model is {pair['lead']:+.2f} "
        f"({pair['lead_low']:+.2f} to {pair['lead_high']:+.2f}).",
    )


def _sparsity(variant: str, standings: Standings) -> Check:
    ahead = (
        standings.comparisons("sparse_textfocus")
        .filter("ahead", other=variant)["variant"]
        .to_list()
    )
    titles = with_titles(standings.board).filter(pl.col("variant").is_in(ahead))["title"].to_list()
    trailed = listed(titles) if titles else "no other"
    detail = f"With only each method's largest fifth of attributions kept, it trails {trailed}."
    return Check("Equal sparsity", outcome(not titles), detail)
