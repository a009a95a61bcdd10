"""The rule that names a method, and its reasons in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textfocus.ranking.names import listed, with_titles
from textfocus.ranking.verdict.standings import Standings
from textfocus.stats.comparison import unbeaten

FEWEST_MOSAICS = 20
# Beyond this, a tie is not worth settling.
_MOST_MORE_MOSAICS = 5000
_FACTS = (
    *("variant", "title", "method", "baseline", "mosaics"),
    *("textfocus", "ci_low", "ci_high", "seconds_per_mosaic"),
)

Row = Mapping[str, Any]


def choose(standings: Standings) -> dict[str, Any]:
    """The highest-scoring method that has enough mosaics, beats random and trails no other."""
    methods = with_titles(standings.board).filter(control=False).to_dicts()
    scored = [row for row in methods if row["textfocus"] is not None]
    names = unbeaten((row["variant"] for row in scored), standings.comparisons())
    leaders = [row for row in scored if row["variant"] in names]
    unsure = [row for row in leaders if _scored_mosaics(row, standings) < FEWEST_MOSAICS]
    sound = [row for row in scored if standings.is_ahead(row["variant"], "random")]
    best = next((row for row in leaders if row in sound and row not in unsure), None)
    if best is None:
        return _no_winner(unsure)
    others = [row for row in scored if row is not best]
    pairs = {row["variant"]: standings.pair(best["variant"], row["variant"]) for row in others}
    compared = [_facts(row) | _lead(pair) for row in others if (pair := pairs[row["variant"]])]
    ties = [row for row in compared if not row["behind"]]
    # A method with few mosaics ties with any other, which is no reason to use it.
    cheaper = [
        row
        for row in ties
        if standings.is_ahead(row["variant"], "random")
        and (row["seconds_per_mosaic"] or float("inf")) < (best["seconds_per_mosaic"] or 0)
    ]
    found = {
        "status": "recommended",
        "best": _facts(best),
        "next_best": next((row for row in compared if row["behind"]), None),
        "ties": ties,
        "cheapest_tie": min(cheaper, key=lambda row: row["seconds_per_mosaic"], default=None),
    }
    unjudged = [row for row in others if not pairs[row["variant"]]]
    return found | {"sentences": list(_reasons(found, unjudged))}


def _scored_mosaics(row: Row, standings: Standings) -> int:
    return standings.scores[row["variant"]].drop_nulls("textfocus")["mosaic"].n_unique()


def _facts(row: Row) -> dict[str, Any]:
    return {key: row[key] for key in _FACTS}


def _lead(pair: Row) -> dict[str, Any]:
    kept = {key: pair[key] for key in ("lead", "lead_low", "lead_high", "more_mosaics")}
    return kept | {"behind": pair["ahead"]}


def _no_winner(unsure: Sequence[Row]) -> dict[str, Any]:
    status, sentence = "none_beats_random", "No method is clearly better than random attributions."
    if unsure:
        status = "too_few_mosaics"
        sentence = (
            f"There are too few mosaics to name a method. Run {_titles(unsure)} on at least "
            f"{FEWEST_MOSAICS}."
        )
    empty: Row = {"best": None, "next_best": None, "ties": [], "cheapest_tie": None}
    return {"status": status, **empty, "sentences": [sentence]}


def _reasons(found: Row, unjudged: Sequence[Row]) -> Iterator[str]:
    best, behind, ties = found["best"], found["next_best"], found["ties"]
    yield f"Use {best['title']}."
    yield (
        f"It scores {best['textfocus']:.2f} (95% interval {best['ci_low']:.2f} to "
        f"{best['ci_high']:.2f}) on {best['mosaics']:,} mosaics{_cost(best)}."
    )
    if ties:
        yield f"It cannot be told apart from {_titles(ties)}."
        more = ties[0]["more_mosaics"]
        if more and more <= _MOST_MORE_MOSAICS:
            yield f"About {more:,} more shared mosaics would settle that for {ties[0]['title']}."
        if cheapest := found["cheapest_tie"]:
            yield f"The cheapest method that ties with it is {cheapest['title']}{_cost(cheapest)}."
        elif best["seconds_per_mosaic"]:
            yield "No cheaper method both ties with it and clearly beats random attributions."
    if behind:
        yield (
            f"It leads the next best, {behind['title']}, by {behind['lead']:.2f} "
            f"({behind['lead_low']:.2f} to {behind['lead_high']:.2f})."
        )
    if unjudged:
        yield f"Too few mosaics to compare it with {_titles(unjudged)}."


def _cost(row: Row) -> str:
    seconds = row["seconds_per_mosaic"]
    return f", at {float(f'{seconds:.2g}'):g} s a mosaic" if seconds else ""


def _titles(rows: Sequence[Row]) -> str:
    return listed([row["title"] for row in rows])
