"""What Mariotti et al. claim of mosaics of wrongly classified rows."""

from collections.abc import Iterator
from functools import partial
from math import inf

from textfocus.experiments.comparisons import difference, interval_of, means_of, tabulate
from textfocus.experiments.evidence import ABOVE_ZERO, BELOW_ONE, EMOTION, Claim, Evidence
from textfocus.stats.intervals import spread_ratio

__all__ = ["claims", "tabulate"]


def claims(evidence: Evidence) -> Iterator[Claim]:
    claim = partial(evidence.checked("wrong_labels", EMOTION).claim, "Figure 4")
    yield claim(
        "Score on wrongly classified rows", "above 0.5", (0.5, inf), lambda _, one: interval_of(one)
    )
    yield claim("Lead of correct rows over wrong ones", "above 0", ABOVE_ZERO, difference)
    yield claim(
        "Spread on correct rows over that on wrong ones",
        "below 1",
        BELOW_ONE,
        lambda correct, wrong: spread_ratio(means_of(correct), means_of(wrong)),
    )
