"""Texts and labels from rows of cells, whether of a delimited file or of a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from textfocus.data.files.columns import SAMPLE_ROWS, column_values
from textfocus.data.files.header import Layout, Row, filled_cells, find_layout
from textfocus.data.files.rows import EMPTY_ROW, LabelledFile, collect
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import ReadOptions, setting
from textfocus.errors import TextFocusError


def read_grid(
    rows: Iterable[Row], options: ReadOptions, how: dict[str, str], delimiter: str | None = None
) -> LabelledFile:
    """With a `delimiter`, a row of the wrong width shows that it was split in the wrong places."""
    remaining = iter(rows)
    sample = list(islice(remaining, SAMPLE_ROWS))
    layout = find_layout(sample, options)
    above = sample[: layout.first_row - layout.has_header]
    picker = _Picker(layout, sample[layout.first_row :], delimiter)
    picker.dropped.update("above the table" if filled_cells(row) else "empty row" for row in above)
    frame = collect(picker.pairs(chain(sample[layout.first_row :], remaining)))
    return LabelledFile(frame, picker.dropped, {**how, **layout.describe()})


class _Picker:
    """Takes the text and the label from each row, and counts the rows that are not data."""

    def __init__(self, layout: Layout, sample: list[Row], delimiter: str | None) -> None:
        self.dropped: Counter[str] = Counter()
        self._layout = layout
        self._delimiter = delimiter
        self._text, self._label = layout.columns.text, layout.columns.label
        self._width = len(layout.columns.names)
        regular = [row for row in sample if len(row) == self._width]
        self._labels = set(map(canonical_label, column_values(regular, self._label)))

    def pairs(self, rows: Iterable[Row]) -> Iterator[tuple[str, str]]:
        text, label, names = self._text, self._label, self._layout.columns.names
        # Files that were joined end to end repeat their header, perhaps with a byte-order mark.
        header = [name.lstrip("\ufeff") for name in names] if self._layout.has_header else None
        notes: list[tuple[int, Row]] = []
        for number, row in enumerate(rows, self._layout.first_row + 1):
            if len(row) != self._width:
                if filled_cells(row) == 0:
                    yield EMPTY_ROW
                    continue
                if self._delimiter and len(row) <= max(text, label):
                    notes.append((number, row))
                    continue
                row = self._fitted(number, row)
            if notes and filled_cells(row):
                raise self._wrong_width(*notes[0])
            if header and row[label].lstrip("\ufeff") == header[label] and self._repeats(row):
                self.dropped["repeated header"] += 1
            else:
                yield row[text], row[label]
        self.dropped["too few fields, at the end"] += len(notes)

    def _repeats(self, row: Row) -> bool:
        return row[self._text].lstrip("\ufeff") == self._layout.columns.names[self._text]

    def _fitted(self, number: int, row: Row) -> Row:
        if self._delimiter and filled_cells(row[self._width :]):
            if not self._is_split_text(row):
                raise self._wrong_width(number, row)
            return [self._delimiter.join(row[:-1]), row[-1]]
        if self._delimiter and len(row) < self._width and not self._is_label(row[self._label]):
            raise self._wrong_width(number, row)
        return [*row, *[""] * (self._width - len(row))]

    def _is_split_text(self, row: Row) -> bool:
        """In `text;label` lines only the last delimiter counts, if a known label follows it."""
        label_is_last = (self._width, self._label) == (2, 1)
        return label_is_last and self._is_label(row[-1]) and not self._is_label(row[1])

    def _is_label(self, cell: str) -> bool:
        return canonical_label(cell) in self._labels

    def _wrong_width(self, number: int, row: Row) -> TextFocusError:
        return TextFocusError(
            f"row {number} has {len(row)} field(s), not {self._width}: {listed(row[:6])}. "
            "Put texts that hold the delimiter or a line break in double quotes, "
            f"or pass {setting('delimiter', 'NAME')} or {setting('quotes', 'csv|text')}."
        )
