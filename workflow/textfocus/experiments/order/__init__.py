from collections.abc import Iterator

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.ranking.arms import Arm


class Order(Experiment):
    """Whether the score changes when a mosaic's texts are put in reverse order."""

    rule, settings_type = "compare_order", MosaicCounts

    def plan_arms(self) -> Iterator[Arm]:
        for task, count in self.counts(self.settings.mosaics).items():
            for setting, reverse in (("as drawn", False), ("reversed", True)):
                design = self.plan.add_design(task, "reversed", reverse=reverse)
                arm = self.plan.arm(task, self.plan.checked, count, design)
                yield arm.labelled("Order of the texts", setting)
