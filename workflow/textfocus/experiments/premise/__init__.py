from pathlib import Path

from textfocus.experiments.base import Experiment, MosaicCounts


class Premise(Experiment):
    """How often a text pushes the model the way that its mosaic assumes."""

    rule, settings_type, check_name = "summarise_premise", MosaicCounts, "Premise"
    needs = ()
    has_chart = has_claims = False

    def tasks(self) -> dict[str, int]:
        """Return the tasks, each with its count of mosaics."""
        return self.counts(self.settings.mosaics)

    def inputs(self) -> dict[str, list[Path]]:
        return {"values": [self.plan.results / f"premise/{task}.parquet" for task in self.tasks()]}

    def arguments(self) -> dict[str, dict[str, int]]:
        return {"mosaics": self.tasks()}
