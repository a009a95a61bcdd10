"""What a mosaic sets against what, for each kind of model.

Every row belongs to one pool. A single-label classifier has a pool for each class. Any other model
with C outputs has paired pools: pool t has label t, or is high on output t, and pool C + t is its
opposite.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.data.labels import listed, map_labels, split_label
from textfocus.models.base import Model

Names = Mapping[str, str] | None

_IGNORE_LABELS = "pass --ignore-labels (config key ignore_labels) to use the model's predictions"


def contrast_of(model: Model, single: bool) -> "Classes":
    if model.head == "multi-label":
        return Labels(model.classes, single)
    is_score = model.head == "regression" or len(model.classes) == 1
    return (Scores if is_score else Classes)(model.classes, single)


def with_classes(
    rows: pl.DataFrame, classes: Sequence[str], labels: Names, label_names: Names = None
) -> pl.DataFrame:
    """The rows with `label_index`, from the user's `labels` and the file's names for its labels."""
    mapping = map_labels(sorted(rows["label"].unique()), classes, labels, label_names)
    return rows.with_columns(label_index=pl.col("label").replace_strict(mapping))


class Classes:
    """Texts of one class against texts of the others."""

    is_paired, needs_sample = False, False
    description = ""

    def __init__(self, outputs: Sequence[str], single: bool):
        self.outputs, self.single = list(outputs), single
        self.labels: dict[str, str] = {}  # how the data's labels were read

    @property
    def pools(self) -> list[str]:
        return self.outputs

    def by_label(self, rows: pl.DataFrame, labels: Names, label_names: Names) -> pl.DataFrame:
        """The rows that have a pool, with its number as `label_index`."""
        rows = with_classes(rows, self.outputs, labels, label_names)
        pairs = rows.select("label", "label_index").unique().sort("label")
        self.labels = {label: self.outputs[index] for label, index in pairs.iter_rows()}
        return rows

    def calibrate(self, outputs: np.ndarray) -> None:
        """See the model's outputs on a sample, rows × outputs, before any call of `predict`."""

    def predict(self, row: int, outputs: np.ndarray, pool: int | None) -> tuple[int, float]:
        """The pool that the model puts a row in, and by what margin. `pool` is its label's."""
        second, first = np.sort(outputs)[-2:]
        return int(outputs.argmax()), first - second

    def _in_pools(self, rows: pl.DataFrame, pools: Sequence[int | None]) -> pl.DataFrame:
        """The pool's name becomes the label, since blocks hold equally many rows of each label."""
        rows = rows.with_columns(label_index=pl.Series(pools, dtype=pl.Int64))
        names = dict(enumerate(self.pools))
        return rows.drop_nulls("label_index").with_columns(
            label=pl.col("label_index").replace_strict(names, return_dtype=pl.String)
        )


class Labels(Classes):
    """Texts with a label against texts without it. A lot decides which label a row serves."""

    is_paired = True
    description = (
        "The model gives a text any number of labels, so each mosaic sets texts with one label "
        "against texts without it."
    )

    @property
    def pools(self) -> list[str]:
        return [*self.outputs, *(f"not {name}" for name in self.outputs)]

    def by_label(self, rows: pl.DataFrame, labels: Names, label_names: Names) -> pl.DataFrame:
        parts = {label: split_label(label) for label in rows["label"].unique()}
        names = sorted({name for names in parts.values() for name in names})
        lengths = set(map(len, parts.values()))
        if set(names) <= {"0", "1"} and lengths == {len(self.outputs)} and not labels:
            # A 0 or a 1 for each of the model's labels.
            held = {key: {i for i, bit in enumerate(v) if bit == "1"} for key, v in parts.items()}
        else:
            index = map_labels(names, self.outputs, labels, label_names)
            self.labels = {name: self.outputs[index[name]] for name in names}
            held = {key: {index[name] for name in names} for key, names in parts.items()}
        pairs = rows.select("row", "label").iter_rows()
        return self._in_pools(rows, [self._drawn_pool(row, held[label]) for row, label in pairs])

    def predict(self, row: int, outputs: np.ndarray, pool: int | None) -> tuple[int, float]:
        if pool is None:
            pool = self._drawn_pool(row, set(np.flatnonzero(outputs > 0).tolist()))
        label = pool % len(outputs)
        return label + len(outputs) * int(outputs[label] <= 0), abs(outputs[label])

    def _drawn_pool(self, row: int, held: set[int]) -> int:
        count, (lot, coin) = len(self.outputs), divmod(stable_hash(row, "label"), 2)
        lacking = [count + label for label in range(count) if label not in held]
        pools = sorted(held) if held and (self.single or coin or not lacking) else lacking
        return pools[lot % len(pools)]


class Scores(Classes):
    """Texts with a high score against texts with a low one."""

    is_paired, needs_sample = True, True
    description = (
        "The model gives a score, so each mosaic sets texts with a high score against texts with "
        "a low one."
    )

    @property
    def pools(self) -> list[str]:
        names = [f" {name}" for name in self.outputs] if self.outputs[1:] else [""]
        return [side + name for side in ("high", "low") for name in names]

    def by_label(self, rows: pl.DataFrame, labels: Names, label_names: Names) -> pl.DataFrame:
        if self.outputs[1:]:
            raise TextFocusError(
                f"the model gives {len(self.outputs)} scores, and one column of labels cannot "
                f"stand for them all. Remove it, or {_IGNORE_LABELS}."
            )
        numbers = rows["label"].cast(pl.Float64, strict=False).fill_nan(None)
        names = sorted(rows["label"].unique())
        if labels or set(names) <= set(self.pools):
            index = map_labels(names, ["low", "high"], labels, label_names)
            self.labels = {name: ("low", "high")[index[name]] for name in names}
            return self._in_pools(rows, [1 - index[label] for label in rows["label"]])
        if numbers.has_nulls():
            raise TextFocusError(
                f"the model gives one score, but the labels are no numbers: {listed(names)}. Pass "
                f"--labels LABEL=high,LABEL=low,... (config key labels), or {_IGNORE_LABELS}."
            )
        values = numbers.to_numpy()
        is_high = values > _middle(values)
        if is_high.any():
            least, most = np.median(values[is_high]), np.median(values[~is_high])
            self.labels = {f"{least:g} or more": "high", f"{most:g} or less": "low"}
            pools = [0 if value >= least else 1 if value <= most else None for value in values]
            return self._in_pools(rows, pools)
        raise TextFocusError(f"every label is {names[0]}. Add other rows, or {_IGNORE_LABELS}.")

    def calibrate(self, outputs: np.ndarray) -> None:
        self._middles = [_middle(column) for column in outputs.T]

    def predict(self, row: int, outputs: np.ndarray, pool: int | None) -> tuple[int, float]:
        output = stable_hash(row, "output") % len(outputs)
        lead = outputs[output] - self._middles[output]
        return output + len(outputs) * int(lead <= 0), abs(lead)


def _middle(values: np.ndarray) -> float:
    """The cut between two distinct values that comes nearest to halving them."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return float(distinct[0])
    below = np.abs(counts.cumsum()[:-1] - len(values) / 2).argmin()
    return float(distinct[below : below + 2].mean())
