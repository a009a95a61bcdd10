"""Classification: a model gives a text, or a pair, a score for each class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, ClassVar

from textfocus.core.errors import TextFocusError
from textfocus.tasks.base import SHARED_CONTROLS, Notes, Task
from textfocus.tasks.classification.wording import WORDING
from textfocus.tasks.layout import Layout

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from textfocus.data.files import Table
    from textfocus.data.frames import AnyFrame
    from textfocus.models.base import Model
    from textfocus.tasks.blocks import Block
    from textfocus.tasks.settings import DataSource, TaskSettings

# Four texts of so many bytes fit into 512 tokens, so the tokenizer need not be loaded to know it.
SURELY_SHORT = 126


class Classification(Task):
    """A mosaic joins texts that the model classifies rightly, half of them of its target class.
    A good method gives those positive values, and the others negative ones."""

    wording = WORDING
    controls: ClassVar = {
        "random": "Random control",
        "lexicon": "Lexicon control",
    } | SHARED_CONTROLS
    offers = frozenset({"classes", "baselines"})
    counts_rows = True

    def settings_for_size(self, size: int | None) -> dict[str, Any]:
        return {"design": {} if size is None else {"size": size}}

    def layout(self, settings: TaskSettings) -> Layout:
        return Layout(**settings.design.model_dump())

    def block_settings(self, settings: TaskSettings, seed: int, block_rows: int) -> dict[str, Any]:
        single = settings.design.size == 1
        return {"labels": settings.labels, "block_rows": block_rows, "single": single}

    def needs_single_inputs(
        self, rows: pl.DataFrame, size: int, load_model: Callable[[], Model]
    ) -> bool:
        from textfocus.tasks.classification.predictions import are_mostly_too_long

        if "pair" in rows:
            return True
        is_short = median(rows["text"].str.len_bytes()) <= SURELY_SHORT
        return not is_short and are_mostly_too_long(load_model(), rows, size)

    def read_rows(self, data: Path | AnyFrame, source: DataSource) -> Table:
        from textfocus.data.files.formats import name_of
        from textfocus.data.questions import holds_questions

        try:
            return super().read_rows(data, source)
        except TextFocusError:
            if not (isinstance(data, Path) and holds_questions(data, source)):
                raise
        raise TextFocusError(
            f"{name_of(data)} holds questions. Give a generative model without label words, and "
            "in a config set the task's `questions: true`."
        )

    def predict_block(
        self, model: Model, rows: pl.DataFrame, notes: Notes, index: int, **settings: Any
    ) -> Block:
        from textfocus.tasks.classification.pools import classify_block

        return classify_block(model, rows, index, notes.get("label_names") or {}, **settings)

    def filter_block(
        self,
        block: Block,
        layout: Layout,
        min_accuracy: float | None,
        lengths_of: pl.DataFrame | None = None,
    ) -> Block:
        from textfocus.tasks.classification.pools import filter_block

        return filter_block(block, layout, min_accuracy, lengths_of)

    def build_mosaics(
        self, pools: Sequence[Block], indices: range, layout: Layout, seed: int
    ) -> Block:
        from textfocus.tasks.classification.mosaics import mosaics_from_pools

        return mosaics_from_pools(pools, indices, layout, seed)

    def control_values(
        self, name: str, mosaics: pl.DataFrame, counted: pl.DataFrame, seed: int
    ) -> Iterator[np.ndarray]:
        from textfocus.tasks.classification.controls import control_values

        return control_values(name, mosaics, counted, seed)

    def score(self, rows: pl.DataFrame) -> np.ndarray:
        from textfocus.tasks.classification.focus import score_rows

        return score_rows(rows)

    def chance(self, notes: Notes) -> float:
        return 0.5

    def describe_rows(self, notes: Notes) -> Iterator[tuple[str, str]]:
        tally = notes["tally"]
        read, classified = tally["read"], tally["classified"]
        yield "Usable rows", f"{tally['in_pool']:,} of the first {read:,}"
        if notes["labels"]:
            yield "Labels", ", ".join(f"{key} = {name}" for key, name in notes["labels"].items())
        if "correct" in tally:
            accuracy = tally["correct"] / classified
            yield "Accuracy", f"{accuracy:.1%}, on the {classified:,} rows that were classified"
        yield "Unknown tokens", f"{tally['unknown_tokens'] / tally['tokens']:.1%}"
        if tally["too_long"] and "windowed" not in tally:
            remedy = "--mosaic-size 1 judges texts of any length."
            count = f"{tally['too_long']:,} of {read:,} rows."
            yield "Dropped, too long for a mosaic", f"{count} {remedy}"
        elif unfit := read - classified:
            yield "Dropped, without tokens or too long on both sides of a pair", f"{unfit:,}"
        if notes["classes_left_out"]:
            yield "Left out for lack of usable rows", ", ".join(notes["classes_left_out"])
        for name, token in notes["substitutes"].items():
            yield f"The tokenizer has no {name.upper()}", f"{token} stands in"
