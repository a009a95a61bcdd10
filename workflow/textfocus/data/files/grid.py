"""Texts and labels from rows of cells, whether of a delimited file or of a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files.columns import SAMPLE_ROWS, look_like_labels, name_key
from textfocus.data.files.header import Layout, Row, filled_cells, find_layout
from textfocus.data.files.rows import LabelledFile, collect
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import ReadOptions, setting

_TOTALS = {"total", "totals", "grandtotal", "sum"}
_MOST_CLOSING_NOTES = 10
_BYTE_ORDER_MARK = "\ufeff"


def read_grid(
    rows: Iterable[Row], options: ReadOptions, how: dict[str, str], delimiter: str | None = None
) -> LabelledFile:
    """With a `delimiter`, a row of the wrong width shows that it was split in the wrong places."""
    remaining = iter(rows)
    sample = list(islice(remaining, SAMPLE_ROWS))
    layout = find_layout(sample, options)
    above = sample[: layout.first_row - layout.has_header]
    dropped = Counter("above the table" if filled_cells(row) else "empty row" for row in above)
    picker = _Picker(layout, delimiter)
    frame = collect(picker.pairs(chain(sample[layout.first_row :], remaining)))
    picker.check_repairs()
    dropped += picker.dropped
    if _ends_with_total(frame):
        frame = frame.head(-1)
        dropped["totals row"] += 1
    how = {**how, **layout.describe()}
    if picker.rejoined:
        how["texts with a bare delimiter"] = f"{picker.rejoined:,}, split at the last one"
    return LabelledFile(frame, dropped, how)


def _ends_with_total(frame: pl.DataFrame) -> bool:
    if len(frame) < 2:
        return False
    text, label = frame.row(-1)
    return name_key(text) in _TOTALS and label not in frame["label"].head(-1)


class _Picker:
    """Takes the text and the label from each row, and counts the rows that are not data."""

    def __init__(self, layout: Layout, delimiter: str | None) -> None:
        self.dropped: Counter[str] = Counter()
        self.rejoined = 0
        self._layout = layout
        self._delimiter = delimiter
        self._text, self._label = layout.columns.text, layout.columns.label
        self._width = len(layout.columns.names)
        self._regular_labels: set[str] = set()
        # The cells that repairs took for labels or for text, each with the first row that did so.
        self._taken_as_label: dict[str, tuple[int, Row]] = {}
        self._taken_as_text: dict[str, tuple[int, Row]] = {}

    def pairs(self, rows: Iterable[Row]) -> Iterator[tuple[str, str]]:
        text, label, names = self._text, self._label, self._layout.columns.names
        # Files that were joined end to end repeat their header, perhaps with a byte-order mark.
        header = (names[text], names[label]) if self._layout.has_header else None
        for row in self._fitted_rows(rows):
            pair = (row[text].lstrip(_BYTE_ORDER_MARK), row[label].lstrip(_BYTE_ORDER_MARK))
            if pair == header:
                self.dropped["repeated header"] += 1
            else:
                yield pair

    def check_repairs(self) -> None:
        """A repair stands if the labels of the regular rows leave it the only reading."""
        if not self._taken_as_label:
            return
        labels = set(map(canonical_label, self._regular_labels)) - {""}
        doubtful = [
            *(row for cell, row in self._taken_as_label.items() if cell not in labels),
            *(row for cell, row in self._taken_as_text.items() if cell in labels),
        ]
        if doubtful:
            raise self._wrong_width(*min(doubtful))

    def _fitted_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        needed = max(self._text, self._label) + 1
        notes: list[tuple[int, Row]] = []
        for number, row in enumerate(rows, self._layout.first_row + 1):
            if self._delimiter and len(row) < needed and filled_cells(row):
                notes.append((number, row))
                if len(notes) > _MOST_CLOSING_NOTES:
                    raise self._wrong_width(*notes[0])
            elif notes and filled_cells(row):
                # Inside the table, a short row is likely the first line of the next row's text.
                raise self._wrong_width(*notes[0])
            elif len(row) == self._width:
                self._regular_labels.add(row[self._label])
                yield row
            else:
                yield self._repaired(number, row)
        self.dropped["too few fields, at the end"] += len(notes)

    def _repaired(self, number: int, row: Row) -> Row:
        if self._delimiter and filled_cells(row[self._width :]):
            return self._rejoined(number, row, self._delimiter)
        padded = [*row, *[""] * (self._width - len(row))]
        self._regular_labels.add(padded[self._label])
        return padded

    def _rejoined(self, number: int, row: Row, delimiter: str) -> Row:
        """In `text;label` lines only the last delimiter counts."""
        if (self._width, self._label) != (2, 1):
            raise self._wrong_width(number, row)
        self.rejoined += 1
        self._taken_as_label.setdefault(canonical_label(row[-1]), (number, row))
        if look_like_labels([row[1].strip()]):
            self._taken_as_text.setdefault(canonical_label(row[1]), (number, row))
        return [delimiter.join(row[:-1]), row[-1]]

    def _wrong_width(self, number: int, row: Row) -> TextFocusError:
        return TextFocusError(
            f"row {number} has {len(row)} field(s), not {self._width}: {listed(row[:6])}. "
            "Put texts that hold the delimiter or a line break in double quotes, "
            f"or pass {setting('delimiter', 'NAME')} or {setting('quotes', 'csv|text')}."
        )
