"""What could make a method's scores misleading."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from textfocus.ranking.names import listed
from textfocus.ranking.verdict.standings import Standings

_LEAST_CONVERGED = 0.9
_MOST_PAINTED = 0.8

Rows = Sequence[Mapping[str, Any]]


class Check(NamedTuple):
    name: str
    result: str  # passed, failed, unclear or not run
    detail: str
    of_faithfulness: bool = False  # whether a method that fails it cannot be named


def outcome(passed: bool, failed: bool = True) -> str:
    return "passed" if passed else "failed" if failed else "unclear"


def own_checks(variant: str, standings: Standings) -> list[Check]:
    """The checks that need nothing but the method's own row of the ranking."""
    row, checks = standings.rows[variant], []
    if standings.has_textfocus:
        against = _overlap if standings.has_questions else _lexicon
        checks += [_paint(row["painted_share"], *standings.parts), against(variant, standings)]
    if (share := row["converged_share"]) is not None:
        checks.append(_convergence(share, row["median_completeness_error"]))
    return checks


def sparsity_check(variant: str, rivals: Sequence[str], standings: Standings) -> Check:
    """Against `rivals` only: a method that fails the word test can have any TextFocus score."""
    ahead = [name for name in rivals if standings.is_ahead(name, variant, "sparse_textfocus")]
    titles = [standings.rows[name]["title"] for name in ahead]
    return Check(
        "Equal sparsity",
        outcome(not titles),
        f"TextFocus favours methods that give most {standings.parts[0]}s zero. With only each "
        "method's largest fifth "
        f"of values kept, it trails {listed(titles) if titles else 'no qualified method'}.",
    )


def _paint(share: float, part: str, whole: str) -> Check:
    """A value added to every word of a text raises TextFocus, and leaves the word test as it is."""
    return Check(
        f"{part.title()} contrast",
        outcome(share <= _MOST_PAINTED),
        f"{share:.0%} of its squared values is common to all {part}s of a {whole}, and so tells "
        f"none from another. The limit is {_MOST_PAINTED:.0%}.",
        of_faithfulness=True,
    )


def _lexicon(variant: str, standings: Standings) -> Check:
    if (pair := standings.pair(variant, "lexicon")) is None:
        return Check("Lexicon", "unclear", "The lexicon has too few scores.")
    if (score := standings.rows["lexicon"]["textfocus"]) < 0.5:
        return Check(
            "Lexicon",
            "unclear",
            f"The lexicon control scores {score:.2f}, below chance, so a lead over it shows "
            "nothing. That happens where texts are few, or similar ones have opposite labels: a "
            "word's other occurrences then point to the wrong class.",
        )
    return Check(
        "Lexicon",
        outcome(pair["ahead"], failed=pair["lead"] <= 0),
        f"On TextFocus, its lead over a word list that never sees the model is {pair['lead']:+.2f} "
        f"({pair['lead_low']:+.2f} to {pair['lead_high']:+.2f}).",
    )


def _overlap(variant: str, standings: Standings) -> Check:
    control = next(name for name, row in standings.rows.items() if row["method"] == "overlap")
    if (pair := standings.pair(variant, control)) is None:
        return Check("Word overlap", "unclear", "The overlap control has too few scores.")
    return Check(
        "Word overlap",
        outcome(pair["ahead"], failed=pair["lead"] <= 0),
        "On TextFocus, its lead over counting the words that a sentence shares with the question "
        f"and answer is {pair['lead']:+.2f} ({pair['lead_low']:+.2f} to {pair['lead_high']:+.2f}).",
    )


def _convergence(share: float, error: float | None) -> Check:
    detail = f"It met its stopping rule on {share:.0%} of the inputs."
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
