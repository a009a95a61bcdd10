"""Checks of what could make a method's scores misleading."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from textfocus.pages.numbers import number
from textfocus.ranking.names import listed
from textfocus.ranking.verdict.standings import Standings
from textfocus.tasks.wording import Rival, Wording

_LEAST_CONVERGED = 0.9
_MOST_PAINTED = 0.8

Rows = Sequence[Mapping[str, Any]]


class Check(NamedTuple):
    """The result of one check of one method, with a `detail` of whole sentences."""

    name: str
    result: str  # passed, failed, unclear or not run
    detail: str
    of_faithfulness: bool = False  # whether a method that fails it cannot be named


def outcome(passed: bool, failed: bool = True) -> str:
    """A check's result. One that has neither passed nor failed is unclear."""
    return "passed" if passed else "failed" if failed else "unclear"


def own_checks(variant: str, standings: Standings) -> list[Check]:
    """The checks that need nothing but the method's own row of the ranking."""
    row, checks = standings.rows[variant], []
    if standings.has_textfocus:
        checks.append(_paint(row["painted_share"], standings.wording))
        if rival := standings.wording.rival:
            checks.append(_lead_over(rival, variant, standings))
    if (share := row["converged_share"]) is not None:
        checks.append(_convergence(share, row["median_completeness_error"]))
    return checks


def sparsity_check(variant: str, rivals: Sequence[str], standings: Standings) -> Check:
    """Whether a method keeps its place once all keep equally many values.

    Only `rivals` count, since a method that fails the word test can have any TextFocus score.
    """
    ahead = [name for name in rivals if standings.is_ahead(name, variant, "sparse_textfocus")]
    titles = [standings.rows[name]["title"] for name in ahead]
    return Check(
        "Equal sparsity",
        outcome(not titles),
        f"TextFocus favours methods that give most {standings.wording.part}s zero. With only each "
        "method’s largest fifth of values kept, it trails "
        f"{listed(titles) if titles else 'no qualified method'}.",
    )


def _paint(share: float, wording: Wording) -> Check:
    """A value added to every word of a text raises TextFocus, and leaves the word test as it is."""
    part, whole = wording.part, wording.whole
    return Check(
        f"{part.title()} contrast",
        outcome(share <= _MOST_PAINTED),
        f"{number(share, '.0%')} of its squared values is common to all {part}s of a {whole}, and "
        f"so tells none from another. The limit is {_MOST_PAINTED:.0%}.",
        of_faithfulness=True,
    )


def _lead_over(rival: Rival, variant: str, standings: Standings) -> Check:
    """Whether the method knows more than the task's own control, which never sees the model."""
    control = next(row for row in standings.rows.values() if row["method"] == rival.control)
    title = control["title"].lower()
    if (pair := standings.pair(variant, control["variant"])) is None:
        return Check(rival.check, "unclear", f"The {title} has too few scores.")
    if control["textfocus"] < control["chance"]:
        score = f"The {title} scores {control['textfocus']:.2f}, below chance"
        detail = f"{score}, so a lead over it shows nothing. {rival.why_below_chance}"
        return Check(rival.check, "unclear", detail.strip())
    lead, low, high = (number(pair[key], "+.2f") for key in ("lead", "lead_low", "lead_high"))
    return Check(
        rival.check,
        outcome(pair["ahead"], failed=pair["lead"] <= 0),
        f"On TextFocus, its lead over {rival.description} is {lead} ({low} to {high}).",
    )


def _convergence(share: float, error: float | None) -> Check:
    detail = f"It met its stopping rule on {number(share, '.0%')} of the inputs."
    if share < _LEAST_CONVERGED and error is not None:
        detail += (
            f" Its values typically miss the change in the model's output by {error:.0%}. More "
            "steps or samples (`max_nodes`, `max_samples`) mend that, and deeplift_full needs none."
        )
    elif share < _LEAST_CONVERGED:
        detail += (
            " For LIME, a stronger `lasso` or more `samples` mend that, and for GrammarSHAP a "
            "larger `budget`."
        )
    return Check("Convergence", outcome(share >= _LEAST_CONVERGED), detail)
