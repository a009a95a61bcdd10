from pathlib import Path

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.ranking.tasks import EVERY_KIND


class Premise(Experiment):
    """How often a text pushes the model the way that its mosaic assumes."""

    rule, settings_type, check_name = "summarise_premise", MosaicCounts, "Premise"
    kinds = EVERY_KIND
    has_chart = has_claims = False

    def tasks(self) -> dict[str, int]:
        """Each with its count of mosaics."""
        return self.plan.counts_by_task(self.settings.mosaics, self.kinds)

    def inputs(self) -> dict[str, list[Path]]:
        return {"values": [self.plan.results / f"premise/{task}.parquet" for task in self.tasks()]}

    def arguments(self) -> dict[str, dict[str, int]]:
        return {"mosaics": self.tasks()}
