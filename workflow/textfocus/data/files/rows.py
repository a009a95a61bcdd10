"""The rows that every reader returns, and the cleaning that they share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.labels import canonical_label

EMPTY_ROW = ("", "")

_SCHEMA = {"text": pl.String, "label": pl.String}
_BATCH_ROWS = 20_000
_MISSING_NUMBER = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", r"\n"}


@dataclass(frozen=True)
class LabelledFile:
    rows: pl.DataFrame
    """String columns `text` and `label`, in file order, with duplicates."""
    dropped: dict[str, int]
    """How many rows were left out, by reason."""
    how: dict[str, str]
    """The format, and each choice that was made in reading it."""


def collect(pairs: Iterable[tuple[str, str]]) -> pl.DataFrame:
    """A frame of texts and labels, built in batches since Python's strings take far more memory."""
    remaining = iter(pairs)
    frames = [pl.DataFrame(schema=_SCHEMA)]
    count = 0
    while batch := list(islice(remaining, _BATCH_ROWS)):
        count += len(batch)
        limits.check_rows(count)
        columns = {"text": [row[0] for row in batch], "label": [row[1] for row in batch]}
        frames.append(pl.DataFrame(columns, schema=_SCHEMA))
    return pl.concat(frames)


def clean(found: LabelledFile, unlabelled: str | None) -> LabelledFile:
    """Trims texts, gives each label one spelling, and drops and counts the rows of no use."""
    _check_lengths(found.rows)
    spellings = {label: canonical_label(label) for label in found.rows["label"].unique()}
    rows = found.rows.select(
        pl.col("text").str.replace_all(r"\r\n?", "\n").str.strip_chars(),
        pl.col("label").replace(spellings),
    )
    dropped = Counter(found.dropped)
    for reason, applies in _reasons_to_drop(set(spellings.values()), unlabelled).items():
        if count := rows.select(applies.sum()).item():
            dropped[reason] += count
            rows = rows.filter(~applies)
    if rows.is_empty():
        counts = "".join(f"; {reason}: {count:,}" for reason, count in (+dropped).items())
        raise TextFocusError(f"no row has both a text and a label{counts}. Use a labelled file.")
    return LabelledFile(rows, dict(+dropped), found.how)


def _check_lengths(rows: pl.DataFrame) -> None:
    too_long = (rows["text"].str.len_chars() > limits.MAX_TEXT_CHARACTERS).arg_true()
    if len(too_long):
        raise limits.text_too_long(f"text {too_long[0] + 1}")


def _reasons_to_drop(labels: set[str], unlabelled: str | None) -> dict[str, pl.Expr]:
    text, label = pl.col("text"), pl.col("label")
    markers = _missing_markers(labels - {""})
    if unlabelled is not None:
        markers.add(canonical_label(unlabelled))
    return {
        "empty row": (text == "") & (label == ""),
        "no text": text == "",
        "no label": label == "",
        **{f"unlabelled ({marker})": label == marker for marker in sorted(markers)},
    }


def _missing_markers(labels: set[str]) -> set[str]:
    if labels == {"-1"}:
        return labels
    # Among names, "none" may well be a class. Among numbers it is a gap.
    others = labels - _MISSING_NUMBER
    numeric = others and all(label.removeprefix("-").isdecimal() for label in others)
    return labels - others if numeric else set()
