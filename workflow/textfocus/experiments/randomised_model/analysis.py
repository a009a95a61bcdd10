"""Each method's score with random weights, beside its score on the trained model."""

from textfocus.experiments.comparisons import tabulate
from textfocus.ranking.verdict.checks import Rows, outcome

__all__ = ["check", "tabulate"]

# A score so far above chance, on a model that knows nothing, does not come from the model.
_MOST_ABOVE_CHANCE = 0.1


def check(variant: str, rows: Rows) -> tuple[str, str] | None:
    row = next((row for row in rows if row["variant"] == f"{variant}.randomise_model-true"), None)
    if row is None:
        return None
    if row["textfocus"] is None:
        return "passed", "With random weights it attributes nothing."
    most = row["chance"] + _MOST_ABOVE_CHANCE
    failed = (row["ci_low"] or 0) > most
    falls = row["difference_high"] is not None and row["difference_high"] < 0
    return (
        outcome(falls and row["textfocus"] < most, failed),
        f"With random weights it scores {row['textfocus']:.2f}, on {row['mosaics']:,} mosaics.",
    )
