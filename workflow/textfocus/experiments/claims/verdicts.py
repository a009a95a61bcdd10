"""A claim, and the one rule that gives its verdict."""

from math import inf
from typing import Any, NamedTuple

from textfocus.stats.statistics import FEWEST_SAMPLES, Interval

Range = tuple[float, float]

ABOVE_ZERO, BELOW_ZERO = (0, inf), (-inf, 0)
BELOW_ONE = (-inf, 1)
# How far a measurement may lie from a stated score, and from one that a paper calls "around".
STATED, AROUND = 0.025, 0.05


def near(value: float, margin: float) -> Range:
    return value - margin, value + margin


def verdict(measured: Interval, agrees: Range) -> str:
    """`agrees` has the values that bear the claim out."""
    if measured.low is None or measured.high is None or measured.samples < FEWEST_SAMPLES:
        return "too few samples to say"
    if measured.high < agrees[0] or measured.low > agrees[1]:
        return "differs"
    inside = agrees[0] < measured.low and measured.high < agrees[1]
    return "reproduced" if inside else "too few samples to say"


class Claim(NamedTuple):
    source: str  # the paper, and the place in it
    claim: str
    paper: str
    agrees: Range
    measured: Interval
    model: str | None = None
    unlike: str | None = None  # how the run's set-up is not the paper's, if it is not
    why: str | None = None  # what explains a difference, and where the evidence is

    def row(self) -> dict[str, Any]:
        outcome = "not comparable" if self.unlike else verdict(self.measured, self.agrees)
        low, high = (float(edge) if abs(edge) < inf else None for edge in self.agrees)
        return {
            "claim": self.claim,
            "paper": self.paper,
            **self.measured.columns("measured", "ci"),
            "samples": self.measured.samples,
            "verdict": outcome,
            "agrees_from": low,
            "agrees_to": high,
            "source": self.source,
            "model": self.model,
            "note": self.unlike or (self.why if outcome == "differs" else None),
        }
