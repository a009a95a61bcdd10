"""Finds where a grid of cells begins: below any title, with or without column names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from textfocus.core.errors import TextFocusError
from textfocus.data.files.columns import (
    LABEL_NAMES,
    TEXT_NAMES,
    Columns,
    choose_columns,
    column_values,
    name_key,
)
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import ReadOptions, setting

Row = Sequence[str]

_TITLE_ROWS = 50
# With fewer rows for each label than this, a label that comes only once is no sign of a header.
_TOO_FEW_TO_RECUR = 3


@dataclass(frozen=True)
class Layout:
    columns: Columns
    first_row: int
    """Of the data, from 0."""
    has_header: bool

    def describe(self) -> dict[str, str]:
        header = f"row {self.first_row}" if self.has_header else "none"
        return {"header": header, **self.columns.describe()}


def find_layout(sample: Sequence[Row], options: ReadOptions) -> Layout:
    if not any(map(filled_cells, sample)):
        raise TextFocusError("it is empty. Use a file with a text and a label in each row.")
    if options.header_row == 0:
        return _without_header(sample, 0, options)
    if options.header_row is not None:
        return _with_header(sample, options.header_row - 1, options)
    named = named_header(sample, options)
    if named is not None:
        return _with_header(sample, named, options)
    top = _first_full_row(sample)
    if _is_header(sample, top, options):
        return _with_header(sample, top, options)
    return _without_header(sample, top, options)


def named_header(sample: Sequence[Row], options: ReadOptions) -> int | None:
    """The first row that names a text column and a label column."""
    text_names = _expected_names(options.text_column, TEXT_NAMES)
    label_names = _expected_names(options.label_column, LABEL_NAMES)
    for index, row in enumerate(sample[:_TITLE_ROWS]):
        keys = set(map(name_key, row))
        if keys & text_names and keys & label_names:
            return index
    return None


def filled_cells(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _expected_names(given: str | None, usual: frozenset[str]) -> frozenset[str]:
    return usual if given is None or given.isdecimal() else frozenset({name_key(given)})


def _with_header(sample: Sequence[Row], index: int, options: ReadOptions) -> Layout:
    if index >= len(sample) or filled_cells(sample[index]) == 0:
        raise TextFocusError(
            f"row {index + 1} holds no column names. Change {setting('header_row', 'NUMBER')}."
        )
    columns = choose_columns(sample[index], sample[index + 1 :], options)
    return Layout(columns, index + 1, has_header=True)


def _without_header(sample: Sequence[Row], top: int, options: ReadOptions) -> Layout:
    body = sample[top:]
    return Layout(_unnamed_columns(body, options), top, has_header=False)


def _unnamed_columns(body: Sequence[Row], options: ReadOptions) -> Columns:
    rows = [row for row in body if filled_cells(row) > 1] or body
    widths = Counter(map(len, rows))
    # Surplus fields come from delimiters inside texts, so two is the width wherever it is common.
    width = 2 if widths[2] >= len(rows) / 4 else widths.most_common(1)[0][0]
    return choose_columns([""] * width, [row for row in rows if len(row) == width], options)


def _first_full_row(sample: Sequence[Row]) -> int:
    for index, row in enumerate(sample):
        if filled_cells(row) > 1:
            return index
    raise TextFocusError("it has only one column. Each row needs a text and a label.")


def _is_header(sample: Sequence[Row], top: int, options: ReadOptions) -> bool:
    row, body = sample[top], sample[top + 1 :]
    given = [name for name in (options.text_column, options.label_column) if name is not None]
    if not all(map(str.isdecimal, given)) or _has_usual_name(row, body):
        return True
    if list(row) == [str(position) for position in range(len(row))]:
        return True  # pandas names columns 0, 1, ...
    if not any(map(filled_cells, body)):
        return False
    columns = _unnamed_columns(body, options)
    is_last = columns.label >= min(len(columns.names), len(row)) - 1
    label = canonical_label(row[-1 if is_last else columns.label])
    others = Counter(map(canonical_label, column_values(body, columns.label)))
    if label in others:
        return False
    if all(map(_is_number, others)):
        return not _is_number(label)
    if LABEL_NAMES.intersection(re.split(r"[\W_]", label)):
        return True
    if others.total() < _TOO_FEW_TO_RECUR * len(others) and max(map(_word_count, row)) > 1:
        return False
    raise TextFocusError(
        f"row {top + 1} could be column names or data: {listed(row)}. "
        f"Pass {setting('header_row', str(top + 1))}, or 0 if it is data."
    )


def _has_usual_name(row: Row, body: Sequence[Row]) -> bool:
    """A text may be the one word "review", so the label beside it must not come again."""
    if not any(name_key(cell) in TEXT_NAMES | LABEL_NAMES for cell in row):
        return False
    return not any(
        cell.strip() and cell.strip() in column_values(body, position)
        for position, cell in enumerate(row)
    )


def _word_count(cell: str) -> int:
    return len(cell.split())


def _is_number(label: str) -> bool:
    return label.removeprefix("-").replace(".", "", 1).isdecimal()
