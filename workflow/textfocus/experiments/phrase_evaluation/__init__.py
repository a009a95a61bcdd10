from pathlib import Path
from typing import Any

from textfocus.experiments.base import Experiment


class PhraseEvaluation(Experiment):
    """How faithful and how plausible phrase explanations are."""

    rule, more_tables, category = "summarise_phrases", ("background_claims",), "Phrases"
    needs, version = ("classes", "baselines"), 2

    def tasks(self) -> list[str]:
        trees = self.plan.config.grammar.sentiment_trees
        return [trees.task] if trees else []

    def inputs(self) -> dict[str, list[Path]]:
        folder = self.plan.results / "measures"
        return {"measures": [folder / task / "phrases.parquet" for task in self.tasks()]}

    def arguments(self) -> dict[str, Any]:
        return {"model": self.plan.model_name(self.tasks()[0])}

    def missing_config(self) -> str | None:
        if (trees := self.plan.config.grammar.sentiment_trees) is None:
            return (
                "set `grammar.sentiment_trees` to `{file: FILE, task: TASK}`, or give "
                "--sentiment-trees FILE."
            )
        if not Path(self.plan.config.relative_to, trees.file).expanduser().is_file():
            return f"grammar.sentiment_trees: there is no file {trees.file!r}."
        return None
