from pathlib import Path
from typing import Any

from pydantic import Field

from textfocus.experiments.base import Experiment, ExperimentSettings
from textfocus.methods.registry import IMPORTED

KINDS = ("token", "pair")


class ShortcutsSettings(ExperimentSettings):
    task: str | None = Field(None, description="Whose rows to train on. By default the first task.")
    model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="The pretrained model to fine-tune."
    )
    rows: int = Field(4000, ge=1, description="The most rows to train on.")
    share: float = Field(0.5, gt=0, le=1, description="The share of them with the shortcut.")
    epochs: int = Field(1, ge=1, description="Passes over the rows.")
    learning_rate: float = Field(3e-4, gt=0, description="AdamW's highest rate.")
    texts: int = Field(20, ge=1, le=200, description="Planted texts that each method explains.")

    def named_tasks(self) -> dict[str, list[str]]:
        return {"task": [self.task] if self.task else []}


class Shortcuts(Experiment):
    """Whether each method finds words that were planted to decide the label."""

    rule, settings_type = "summarise_shortcuts", ShortcutsSettings
    has_chart = has_claims = False

    def inputs(self) -> dict[str, list[Path]]:
        folders = [self.plan.results / "shortcuts" / self._task() / kind for kind in KINDS]
        shards = [f"{one['variant']}/0-{self.settings.texts}.parquet" for one in self._variants()]
        return {
            "examples": [folder / "examples.parquet" for folder in folders],
            "attributions": [one / "attributions" / shard for one in folders for shard in shards],
        }

    def arguments(self) -> dict[str, Any]:
        return {"variants": self._variants(), "texts": self.settings.texts}

    def missing_config(self) -> str | None:
        task = self.plan.config.tasks.get(self._task())
        if task and not self.applies_to(task):
            return "name a task with labelled texts as `studies.shortcuts.task`."
        return None if self._variants() else "rank a method that is not read from a file."

    def _task(self) -> str:
        return self.settings.task or next(iter(self.plan.config.tasks))

    def _variants(self) -> list[dict[str, Any]]:
        """The first columns of each method's row."""
        task, model = self._task(), f"{self.settings.model}, fine-tuned in this run"
        return [
            {"task": task, "variant": name, "model": model, "method": entry.method}
            | {"baseline": getattr(entry, "baseline", None)}
            for name, entry in self.plan.config.methods.items()
            if entry.method != IMPORTED and not self.plan.has_failed(f"{task}/shortcuts/{name}")
        ]
