from pathlib import Path
from typing import Any

from textfocus.experiments.base import Experiment


class Claims(Experiment):
    """The claims of both papers, beside the experiments that have run."""

    rule, category = "judge_claims", "Claims"
    has_chart = has_claims = False

    def inputs(self) -> dict[str, list[Path]]:
        files = [file for one in self.plan.reported if one.has_claims for file in one.files()]
        return {"scores": [arm.file for arm in self.plan.ranking], "files": files}

    def arguments(self) -> dict[str, Any]:
        arms = {one.name: one.arms for one in self.plan.reported if one.has_claims}
        return {"tasks": self.plan.config.tasks, "arms": {"ranking": self.plan.ranking, **arms}}

    def missing_config(self) -> None:
        return None
