from collections.abc import Iterator

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.ranking.arms import Arm


class WrongLabels(Experiment):
    """The score on rows that the model gets wrong, beside those it gets right."""

    rule, settings_type = "compare_wrong_labels", MosaicCounts

    def plan_arms(self) -> Iterator[Arm]:
        for task, count in self.counts(self.settings.mosaics).items():
            for pool in ("correct", "wrong"):
                design = self.plan.add_design(task, pool, pool=pool)
                arm = self.plan.arm(task, self.plan.checked, count, design)
                yield arm.labelled("Predictions", pool, paired=False)
