"""The rule that names a method.

A method qualifies if it fails no check of faithfulness, has enough mosaics, is clearly ahead of
every control on the word test, and trails no other method there. Of those, the cheapest is named
that no other is clearly ahead of on TextFocus.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from textfocus.ranking.verdict.checks import Check
from textfocus.ranking.verdict.standings import Standings

FEWEST_MOSAICS = 20
# A lead of this size on the word test matters. It counts even where few mosaics leave it unsure.
LARGE_LEAD = 0.1
BULK_SPEED_UP = 5
# Timings vary, so costs within this factor count as equal.
SAME_COST = 1.5


class Obstacle(NamedTuple):
    """Why a method is not named. `by` is the check, or the variant that stands in its way."""

    kind: Literal["check", "trails", "few mosaics", "control", "textfocus", "paint", "cost"]
    by: str = ""


@dataclass(frozen=True)
class Choice:
    """The named variant, if there is one, and what stands against each of the others."""

    best: str | None
    obstacles: dict[str, Obstacle]  # for every other method, in the leaderboard's order
    qualified: list[str]
    bulk: str | None  # much cheaper than the best, and nearly as good


def choose(standings: Standings, checks: Mapping[str, Sequence[Check]]) -> Choice:
    """Apply the rule. `checks` has those of every variant but the controls."""
    methods = [name for name in standings.rows if name in checks]
    failed = {
        name: Obstacle("check", check.name)
        for name in methods
        for check in checks[name]
        if check.of_faithfulness and check.result == "failed"
    }
    sound = [name for name in methods if name not in failed]
    found = {name: _obstacle(name, sound, standings) for name in sound}
    obstacles = failed | {name: obstacle for name, obstacle in found.items() if obstacle}
    qualified = [name for name in methods if name not in obstacles]
    if not qualified:
        return Choice(None, {name: obstacles[name] for name in methods}, [], None)
    leaders = [a for a in qualified if not any(_outscores(b, a, standings) for b in qualified)]
    best = _cheapest(leaders or qualified, standings)
    for name in qualified:
        if name not in leaders:
            leader = next(one for one in qualified if _outscores(one, name, standings))
            obstacles[name] = Obstacle("textfocus", leader)
        else:
            obstacles[name] = Obstacle("paint" if standings.is_ahead(name, best) else "cost", best)
    for name in [name for name, one in obstacles.items() if one.kind == "trails"]:
        # A reader compares each method with the named one.
        obstacles[name] = _trails(name, [best], standings) or obstacles[name]
    others = {name: obstacles[name] for name in methods if name != best}
    return Choice(best, others, qualified, _for_bulk(best, sound, standings))


def _outscores(name: str, other: str, standings: Standings) -> bool:
    """Whether `name` has a lead on TextFocus that counts.

    Adding one value to every word of a text raises that score, and leaves the word test as it is.
    So a lead does not count where it comes with clearly more of such paint.
    """
    return standings.is_ahead(name, other) and not standings.is_ahead(name, other, "painted_share")


def _cheapest(names: Sequence[str], standings: Standings) -> str:
    """Among those of about the least cost, the word test decides, and then the least paint."""
    least = min(_cost(name, standings) for name in names)
    rows = (standings.rows[n] for n in names if _cost(n, standings) <= SAME_COST * least)
    return max(rows, key=lambda row: (round(row["word_test"], 3), -row["painted_share"]))["variant"]


def _obstacle(name: str, rivals: Sequence[str], standings: Standings) -> Obstacle | None:
    """What the word test holds against a method, if anything."""
    controls = [control for control, row in standings.rows.items() if row["control"]]
    has_few = standings.rows[name]["mosaics"] < FEWEST_MOSAICS
    for control in sorted(controls, key=lambda one: -standings.rows[one]["word_test"]):
        pair = standings.pair(name, control, "word_test")
        could_pull_ahead = has_few and (pair is None or pair["lead_high"] >= LARGE_LEAD)
        if not standings.is_ahead(name, control, "word_test") and not could_pull_ahead:
            return Obstacle("control", control)
    return _trails(name, rivals, standings) or (Obstacle("few mosaics") if has_few else None)


def _trails(name: str, rivals: Sequence[str], standings: Standings) -> Obstacle | None:
    """The rival that leads `name` most on the word test, if one does.

    The test is not corrected for the number of methods. Passing over an equal costs little, and a
    correction would let a worse method through wherever many are ranked.
    """
    leads = {
        rival: pair["lead"]
        for rival in rivals
        if (pair := standings.pair(rival, name, "word_test"))
        and (pair["lead_low"] > 0 or pair["lead"] >= LARGE_LEAD)
    }
    return Obstacle("trails", max(leads, key=leads.__getitem__)) if leads else None


def _for_bulk(best: str, sound: Sequence[str], standings: Standings) -> str | None:
    cheap = [
        name
        for name in sound
        if BULK_SPEED_UP * _cost(name, standings) <= _cost(best, standings) < inf
        and not _obstacle(name, [], standings)
        and (pair := standings.pair(best, name, "word_test"))
        and pair["lead"] < LARGE_LEAD
    ]
    return max(cheap, key=lambda name: standings.rows[name]["word_test"], default=None)


def _cost(name: str, standings: Standings) -> float:
    """Attributions from a file may come without their seconds."""
    return standings.rows[name]["seconds_per_mosaic"] or inf
