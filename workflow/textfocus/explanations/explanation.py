"""A text's Shapley values at every level."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textfocus.core.errors import TextFocusError, unknown
from textfocus.core.files import FORMAT_VERSION
from textfocus.parsing.levels import Hierarchy, Level, Span
from textfocus.shapley.game import Estimate

if TYPE_CHECKING:
    import polars as pl
    import shap

# An interaction is marked if it passes two standard errors and this share of the largest value.
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True)
class Phrase:
    """A group of words. `spans` has its characters: several spans if they are not adjacent."""

    text: str
    start: int
    end: int
    spans: tuple[Span, ...]
    label: str
    value: float
    stderr: float
    parts_sum: float | None  # of its parts on the level below, if it has several there
    interacts: bool  # whether `value` clearly differs from `parts_sum`


@dataclass(frozen=True)
class Explanation:
    """Each level's values sum to `output − baseline_output`, for the class `target`."""

    text: str
    classes: list[str]
    target: str
    model_calls: int
    cut_characters: int  # from the end of the text, to fit the model
    _explainer: str = field(repr=False)
    _output_kind: str = field(repr=False)
    # For each class: the outputs for the text and for its masked form.
    _ends: list[list[float]] = field(repr=False)
    # For each group of each level: its spans, its label, and a value and an error for each class.
    _groups: list[list[dict[str, Any]]] = field(repr=False)

    @property
    def predicted(self) -> str:
        return self.classes[int(np.argmax(self._ends[0]))]

    @property
    def output(self) -> float:
        return self._ends[0][self.classes.index(self.target)]

    @property
    def baseline_output(self) -> float:
        return self._ends[1][self.classes.index(self.target)]

    @cached_property
    def levels(self) -> list[list[Phrase]]:
        """From the words up to whole sentences."""
        column = self.classes.index(self.target)
        levels: list[list[Phrase]] = []
        for groups in self._groups:
            notable = _NOTABLE_SHARE * max(abs(group["values"][column]) for group in groups)
            below = levels[-1] if levels else []
            levels.append([self._phrase(group, column, below, notable) for group in groups])
        return levels

    def for_class(self, target: str | int) -> "Explanation":
        """The same explanation for another class, by name or index. It costs no model call."""
        return replace(self, target=class_name(self.classes, target))

    def to_dict(self) -> dict[str, Any]:
        """What `textfocus explain --json` prints."""
        names = ("text", "cut_characters", "classes", "predicted", "target", "model_calls")
        return {
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in names},
            "output_kind": self._output_kind,
            "output": self.output,
            "baseline_output": self.baseline_output,
            "levels": [[dict(vars(phrase)) for phrase in level] for level in self.levels],
        }

    def to_frame(self) -> "pl.DataFrame":
        """A row for each phrase of each level."""
        import polars as pl

        rows = [
            {"level": number, **vars(phrase), "spans": list(map(list, phrase.spans))}
            for number, level in enumerate(self.levels)
            for phrase in level
        ]
        return pl.DataFrame(rows, schema_overrides={"parts_sum": pl.Float64})

    def to_shap(self, level: int = 0) -> "shap.Explanation":
        """One level, for shap's plots."""
        import shap

        phrases = self.levels[level]
        return shap.Explanation(
            values=np.array([phrase.value for phrase in phrases]),
            base_values=self.baseline_output,
            data=np.array([f"{phrase.text} " for phrase in phrases]),
            feature_names=[phrase.text for phrase in phrases],
            error_std=np.array([phrase.stderr for phrase in phrases]),
        )

    def to_html(self) -> str:
        """A page that needs nothing outside itself."""
        from textfocus.explanations.page import explanation_page

        return explanation_page(self)

    def _repr_html_(self) -> str:
        from textfocus.explanations.page import notebook_frame

        return notebook_frame(self)

    def _phrase(
        self, group: dict[str, Any], column: int, below: Sequence[Phrase], notable: float
    ) -> Phrase:
        spans = tuple((start, end) for start, end in group["spans"])
        start, end = spans[0][0], spans[-1][1]
        value, stderr = group["values"][column], group["stderr"][column]
        parts = [part for part in below if start <= part.start and part.end <= end]
        parts_sum = sum(part.value for part in parts) if len(parts) > 1 else None
        noise = 2 * np.linalg.norm([stderr, *(part.stderr for part in parts)])
        interacts = parts_sum is not None and bool(
            abs(value - parts_sum) > max(noise, notable, 1e-9)
        )
        text = " … ".join(self.text[slice(*span)] for span in spans)
        return Phrase(text, start, end, spans, group["label"], value, stderr, parts_sum, interacts)


def assemble(
    explainer: str,
    text: str,
    hierarchy: Hierarchy,
    levels: Sequence[Level],
    estimates: Sequence[Estimate],
    *,
    ends: np.ndarray,
    classes: list[str],
    output_kind: str,
    model_calls: int,
    cut_characters: int = 0,
) -> Explanation:
    """The explanation of the predicted class. `ends` has the outputs with all words and none."""
    groups = [
        [
            {"spans": hierarchy.spans(group), "label": group.label, "values": v, "stderr": e}
            for group, v, e in zip(level, values.tolist(), stderr.tolist(), strict=True)
        ]
        for level, (values, stderr) in zip(levels, estimates, strict=True)
    ]
    predicted = classes[int(ends[0].argmax())]
    facts = (model_calls, cut_characters, explainer, output_kind)
    return Explanation(text, classes, predicted, *facts, ends.tolist(), groups)


def class_name(classes: Sequence[str], target: str | int) -> str:
    if isinstance(target, str):
        matches = [name for name in classes if name.casefold() == target.casefold()]
        if target in matches or len(matches) == 1:
            return target if target in matches else matches[0]
        if not target.isdecimal():
            raise unknown("class", target, classes)
    if not 0 <= int(target) < len(classes):
        raise TextFocusError(f"there is no class {target}. Use 0 to {len(classes) - 1}, or a name.")
    return classes[int(target)]
