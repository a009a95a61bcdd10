from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textfocus.experiments.base import Experiment, MosaicCounts
from textfocus.ranking.arms import Arm

GROUP = "Reading"
# For each setting of Integrated Gradients, the paper's other readings.
_READINGS = {
    "output": {"logit": "the logit as output", "probability": "the probability as output"},
    "special_tokens": {"kept": "special tokens kept", "replaced": "special tokens replaced too"},
    "layer": {
        "words": "the path in word embeddings",
        "block": "the path after the embedding block",
    },
}


class Readings(Experiment):
    """Whether another reading of the TextFocus paper changes Integrated Gradients' score."""

    rule, settings_type, has_claims = "compare_readings", MosaicCounts, False
    needs = ("classes", "baselines")

    def plan_arms(self) -> Iterator[Arm]:
        plan, variant = self.plan, self.plan.variant_of("integrated_gradients")
        for task, count in self.counts(self.settings.mosaics).items():
            yield plan.arm(task, variant, count).labelled(GROUP, "as ranked")
            for key, titles in _READINGS.items():
                for value, title in titles.items():
                    if value != getattr(plan.variant(variant), key):
                        arm = plan.arm(task, variant, count, changes={key: value})
                        yield arm.labelled(GROUP, title)
            both = not plan.task(task).design.both_classes
            arm = plan.arm(
                task, variant, count, plan.add_design(task, "classes", both_classes=both)
            )
            yield arm.labelled(GROUP, "both classes" if both else "only the mosaic's own class")

    def inputs(self) -> dict[str, list[Path]]:
        """Add the ranked arm's attributions, which other readings of the score itself rescore."""
        files = [file for pair in self._rescored().values() for part in pair for file in part]
        return super().inputs() | {"rescored_files": files}

    def arguments(self) -> dict[str, Any]:
        return {"arms": self.arms, "rescored": self._rescored()}

    def _rescored(self) -> dict[str, tuple[list[Path], list[Path]]]:
        return {
            arm.task: (
                self.plan.attributions(arm.key),
                self.plan.mosaics(arm.task, arm.design, arm.mosaics),
            )
            for arm in self.arms
            if arm.setting == "as ranked"
        }
