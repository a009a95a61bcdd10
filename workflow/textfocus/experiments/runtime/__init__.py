from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.experiments.base import Experiment
from textfocus.parsing import parser_kind

TIMED_EXPLAINERS = ("grammar_shap", "additive_kernel_shap", "partition_shap")


class Runtime(Experiment):
    """Explanations of phrases by three explainers, and what they cost."""

    rule, category = "tabulate_runtime", "Phrases"
    needs = ("classes", "baselines")

    def tasks(self) -> list[str]:
        tasks = self.plan.config.tasks.items()
        return [name for name, task in tasks if task.explained_texts and self.applies_to(task)]

    def inputs(self) -> dict[str, list[Path]]:
        names = [f"{task}/rows/{one}.parquet" for task in self.tasks() for one in TIMED_EXPLAINERS]
        return {"explanations": [self.plan.results / "explanations" / name for name in names]}

    def arguments(self) -> dict[str, Any]:
        return {"models": {task: self.plan.model_name(task) for task in self.tasks()}}

    def missing_config(self) -> str | None:
        if not self.tasks():
            return "give at least one task some `explained_texts`."
        try:
            parser_kind(self.plan.config.grammar.parser)
        except TextFocusError as error:
            return str(error)
        return None
