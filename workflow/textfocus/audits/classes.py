"""What counts as a class, a prediction and a mistake, for each kind of model.

A classifier's classes are its outputs. A multi-label model has `joy` and `not joy` for each
output, and a model that gives a score has `high` and `low`.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import listed, map_labels, split_label
from textfocus.models.base import Model

Names = Mapping[str, str]

_IGNORE_LABELS = "pass --ignore-labels (config key ignore_labels)"


class Side(NamedTuple):
    """A class, as one of the model's outputs and the direction in which it speaks for the class."""

    name: str
    output: int
    sign: int = 1


class Decision(NamedTuple):
    """A class that the model gives a row, with the true one if that is another."""

    predicted: Side
    rather_than: Side | None = None


class Classes(BaseModel, frozen=True):
    kind: Literal["exclusive", "multi-label", "scores"]
    outputs: list[str]
    cuts: list[float] = []  # for each output, the logit or score above which it counts as given
    labels: dict[str, int] = {}  # each name among the data's labels, with its place in `sides`
    label_cut: float | None = None  # a label that is a number counts as high above this

    @cached_property
    def sides(self) -> list[Side]:
        if self.kind == "exclusive":
            return [Side(name, index) for index, name in enumerate(self.outputs)]
        if self.kind == "multi-label":
            names = [*self.outputs, *(f"not {name}" for name in self.outputs)]
        else:
            endings = [f" {name}" for name in self.outputs] if self.outputs[1:] else [""]
            names = [side + ending for side in ("high", "low") for ending in endings]
        count = len(self.outputs)
        return [Side(name, i % count, 1 if i < count else -1) for i, name in enumerate(names)]

    @property
    def names(self) -> list[str]:
        """The classes whose words are listed. The absence of a label is not one."""
        return self.outputs if self.kind == "multi-label" else [side.name for side in self.sides]

    def named(self, name: str) -> Side:
        return next(side for side in self.sides if side.name == name)

    def given(self, outputs: np.ndarray) -> list[Side]:
        """The one class of a classifier, or else a side of each output, the highest first."""
        if self.kind == "exclusive":
            return [self.sides[int(outputs.argmax())]]
        leads = outputs - self.cuts
        order = np.argsort(-leads, kind="stable")
        return [self.sides[index + len(leads) * int(leads[index] <= 0)] for index in order]

    def true(self, label: str) -> dict[int, Side]:
        """The sides that a label names, by output."""
        if self.kind == "multi-label":
            names = split_label(label)
            if self.labels:
                held = {self.labels[name] for name in names}
            else:
                held = {index for index, bit in enumerate(names) if bit == "1"}
            count = len(self.outputs)
            return {i: self.sides[i if i in held else count + i] for i in range(count)}
        if self.label_cut is None:
            side = self.sides[self.labels[label]]
        else:
            side = self.sides[float(label) <= self.label_cut]
        return {side.output: side}

    def decide(self, outputs: np.ndarray, label: str | None) -> list[Decision]:
        """What is explained of a row. Of absent labels, only the missed ones are."""
        true = {} if label is None else self.true(label)
        decisions = []
        for side in self.given(outputs):
            wanted = true.get(side.output, next(iter(true.values()), side))
            decisions.append(Decision(side, None if wanted == side else wanted))
        if self.kind != "multi-label":
            return decisions
        return [one for one in decisions if one.predicted.sign > 0 or one.rather_than] or decisions[
            :1
        ]

    def spell(self, sides: Sequence[Side]) -> str:
        """A prediction or a label in the names of the model's classes."""
        names = (side.name for side in sorted(sides, key=lambda side: side.output))
        return ", ".join(name for name in names if name in self.names) or "(none)"

    def spell_label(self, label: str) -> str:
        return label if self.label_cut is not None else self.spell(list(self.true(label).values()))


def classes_of(
    model: Model, sample: np.ndarray, labels: pl.Series, given: Names, label_names: Names
) -> Classes:
    """`sample` has the model's outputs on some rows, and `labels` those of all labelled rows.

    `given` is the user's reading of the labels, and `label_names` the file's own.
    """
    outputs, distinct = list(model.classes), sorted(labels.unique())
    if len(set(outputs)) < len(outputs):
        raise TextFocusError(
            f"the model's classes are {listed(outputs)}. Give each a name of its own in `id2label`."
        )
    if model.head == "multi-label":
        mapping = _map_label_sets(distinct, outputs, given, label_names)
        return Classes(kind="multi-label", outputs=outputs, cuts=[0] * len(outputs), labels=mapping)
    if model.head == "softmax" and outputs[1:]:
        mapping = map_labels(distinct, outputs, given, label_names) if distinct else {}
        return Classes(kind="exclusive", outputs=outputs, labels=mapping)
    mapping, label_cut = _map_scores(labels, outputs, given, label_names)
    cuts = [0 if model.head == "one-logit" else _cut(scores, label_cut) for scores in sample.T]
    return Classes(kind="scores", outputs=outputs, cuts=cuts, labels=mapping, label_cut=label_cut)


def _map_label_sets(
    labels: Sequence[str], outputs: Sequence[str], given: Names, label_names: Names
) -> dict[str, int]:
    """Empty if each label is a 0 or a 1 for every output."""
    parts = list(map(split_label, labels))
    names = sorted({name for names in parts for name in names})
    are_bits = set(names) <= {"0", "1"} and set(map(len, parts)) == {len(outputs)} and not given
    return {} if are_bits or not names else map_labels(names, outputs, given, label_names)


def _map_scores(
    labels: pl.Series, outputs: Sequence[str], given: Names, label_names: Names
) -> tuple[dict[str, int], float | None]:
    """Each label's side if the labels are names, or else the number that divides them."""
    names = sorted(labels.unique())
    if not names:
        return {}, None
    if outputs[1:]:
        raise TextFocusError(
            f"the model gives {len(outputs)} scores, and one column of labels cannot stand for "
            f"them all. Remove it, or {_IGNORE_LABELS}."
        )
    if given or set(names) <= {"high", "low"}:
        index = map_labels(names, ["low", "high"], given, label_names)
        return {name: 1 - index[name] for name in names}, None
    numbers = labels.cast(pl.Float64, strict=False).to_numpy()
    if not np.isfinite(numbers).all() or not np.ptp(numbers):
        raise TextFocusError(
            f"the model gives one score, but the labels are no range of numbers: {listed(names)}. "
            f"Pass --labels LABEL=high,LABEL=low,... (config key labels), or {_IGNORE_LABELS}."
        )
    return {}, float(numbers.min() + numbers.max()) / 2


def _cut(scores: np.ndarray, label_cut: float | None) -> float:
    """The middle of the scores' scale where that can be told, and otherwise their median."""
    if scores.min() >= 0 and scores.max() <= 1:
        return 0.5
    if label_cut is not None and np.quantile(scores, 0.1) < label_cut < np.quantile(scores, 0.9):
        return label_cut
    # Rounded, so that another device's last digits outdate no result.
    return float(f"{np.median(scores):.4g}")
