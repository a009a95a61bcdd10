"""Each choice beside the config's own."""

from textfocus.experiments.comparisons import tabulate

__all__ = ["tabulate"]
