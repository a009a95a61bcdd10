"""These names have moved to `intervals` and `mosaic_means`."""

from textfocus.stats.intervals import FEWEST_SAMPLES, NO_INTERVAL, Interval, mean_interval
from textfocus.stats.mosaic_means import mosaic_means, paired_difference, score_interval

__all__ = [
    "FEWEST_SAMPLES",
    "NO_INTERVAL",
    "Interval",
    "mean_interval",
    "mosaic_means",
    "paired_difference",
    "score_interval",
]
