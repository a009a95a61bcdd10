"""A table from rows of cells, whether of a delimited file or of a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files.columns import SAMPLE_ROWS, Cells, Columns, look_like_labels, name_key
from textfocus.data.files.header import filled_cells, find_header
from textfocus.data.files.table import Table, collect
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import TableRequest, setting

_TOTALS = {"total", "totals", "grandtotal", "sum"}
_MOST_CLOSING_NOTES = 10
# Cells that must turn out to be a label (True) or not (False), each with the error if they do not.
_Doubts = dict[tuple[str, bool], str]


def read_grid(
    rows: Iterable[Cells], request: TableRequest, how: dict[str, str], sep: str = ""
) -> Table:
    """Find the header and the columns among the rows, and return the table below the header.

    `how` says how the rows were read so far. `sep` is the delimiter that split them, if any, in
    which case a row of the wrong width was split in the wrong places.
    """
    remaining = iter(rows)
    sample = list(islice(remaining, SAMPLE_ROWS))
    top, has_header, columns = find_header(sample, request)
    how |= {"header": f"row {top + 1}" if has_header else "none", **columns.describe()}
    above = Counter("above the table" if filled_cells(row) else "empty row" for row in sample[:top])
    table = Table(pl.DataFrame(), how, above)
    numbered = islice(enumerate(chain(sample, remaining), 1), top + has_header, None)
    table.rows = collect(_fitted(numbered, columns, sep, request.quotes is None, table), columns)
    if has_header:
        names = collect([columns.names], columns).select(*columns.roles)
        table.drop("repeated header", pl.all_horizontal(pl.col(n.name) == n[0] for n in names))
    if "label" in columns.roles and len(filled := table.rows.filter(pl.col("text") != "")) > 1:
        line, text, label = filled.row(-1)[:3]
        if name_key(text) in _TOTALS and label not in filled["label"].head(-1):
            table.drop("totals row", pl.col("line") == line)
    return table


def _fitted(
    rows: Iterable[tuple[int, Cells]], columns: Columns, sep: str, check_quotes: bool, table: Table
) -> Iterator[Cells]:
    """Yield each row at the table's width, and record in `table` what is left out or repaired."""
    width, needed = len(columns.names), max(chain(*columns.roles.values())) + 1
    [label] = columns.roles.get("label", [None])
    labels: set[str] = set()  # of the rows that needed no repair
    doubts: _Doubts = {}
    notes: list[str] = []  # an error for each short row, in case a full row follows
    rejoined = 0
    for number, row in rows:
        if row and row[0][:1] == "\ufeff":  # files that were joined end to end keep their marks
            row = [row[0][1:], *row[1:]]
        if sep and len(row) < needed and filled_cells(row) and len(notes) < _MOST_CLOSING_NOTES:
            notes.append(_wrong_width(number, row, width))
            continue
        if notes and filled_cells(row):
            raise TextFocusError(notes[0])
        if sep and len(row) > width and filled_cells(row[width:]):
            if (width, label) != (2, 1):  # in `text;label` lines, only the last delimiter counts
                raise TextFocusError(_wrong_width(number, row, width))
            doubts.setdefault((row[-1], True), _wrong_width(number, row, width))
            if look_like_labels([row[1].strip()]):
                doubts.setdefault((row[1], False), _wrong_width(number, row, width))
            rejoined += 1
            yield sep.join(row[:-1]), row[-1]
            continue
        is_blank = len(row) < 2 and not filled_cells(row)
        table.final_blank_lines = table.final_blank_lines + 1 if is_blank else 0
        if len(row) < width:
            row = [*row, *[""] * (width - len(row))]
        if sep and check_quotes and "\n" in sep.join(row):
            doubts |= _swallowed_rows(number, row[:width], label, sep)
        labels.add("" if label is None else row[label])
        yield row
    labels = set(map(canonical_label, labels)) - {""}
    for (cell, must_be_label), error in doubts.items():
        if (canonical_label(cell) in labels) != must_be_label:
            raise TextFocusError(error)
    table.dropped["too few fields, at the end"] += len(notes)
    if rejoined:
        table.how["texts with a bare delimiter"] = f"{rejoined:,}, split at the last one"


def _swallowed_rows(number: int, row: Cells, label: int | None, sep: str) -> _Doubts:
    """Two stray quotes on different lines are valid CSV, and make one cell of the rows between."""
    lines = [line.split(sep) for line in sep.join(row).split("\n")]
    if min(len(lines[0]), len(lines[-1])) < len(row):
        return {}
    place = next(place for place, cell in enumerate(row) if "\n" in cell)
    error = (
        f"the quoted field {row[place][:40]!r} of row {number} spans lines that look like rows of "
        f"their own. Pass {setting('quotes', 'text')} if they are, or csv if it is one field."
    )
    if label is not None:
        return {(lines[0][label - len(row)] if place < label else lines[-1][label], False): error}
    if all(len(line) == len(row) for line in lines) and f"{sep} " not in row[place]:
        raise TextFocusError(error)
    return {}


def _wrong_width(number: int, row: Cells, width: int) -> str:
    return (
        f"row {number} has {len(row)} field(s), not {width}: {listed(row[:6])}. "
        "Put texts that hold the delimiter or a line break in double quotes, "
        f"or pass {setting('delimiter', 'NAME')} or {setting('quotes', 'csv|text')}."
    )
