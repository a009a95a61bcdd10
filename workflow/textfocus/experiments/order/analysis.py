"""What Mariotti et al. claim of the order of a mosaic's texts."""

from collections.abc import Iterator

from textfocus.experiments.comparisons import difference, tabulate
from textfocus.experiments.evidence import SST2, STATED, Claim, Evidence, near

__all__ = ["claims", "tabulate"]


def claims(evidence: Evidence) -> Iterator[Claim]:
    yield evidence.checked("order", SST2).claim(
        "Section VII",
        "Change when the texts' order is reversed",
        "none",
        near(0, STATED),
        lambda drawn, reverse: difference(reverse, drawn),
    )
