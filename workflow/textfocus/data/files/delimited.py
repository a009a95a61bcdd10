"""CSV, TSV and `text;label` lines."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.columns import column_values, look_like_labels
from textfocus.data.files.encoding import TextFile
from textfocus.data.files.grid import read_grid
from textfocus.data.files.header import Row, filled_cells, named_header
from textfocus.data.files.quotes import (
    check_no_rows_swallowed,
    is_padded,
    quotes_enclose,
    split_rows,
)
from textfocus.data.files.rows import LabelledFile
from textfocus.data.options import DELIMITERS, ReadOptions, setting

_SAMPLE_CHARACTERS = 2**21
_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_NAMES = {character: name for name, character in DELIMITERS.items()}


def read_delimited(file: TextFile, options: ReadOptions) -> LabelledFile:
    file.check_row_count(quotes_span_lines=options.quotes != "text")
    with _fields_of_any_length():
        start = file.read(_SAMPLE_CHARACTERS)
        delimiter = options.delimiter or _find_delimiter(start, options)
        enclose = options.quotes == "csv" if options.quotes else quotes_enclose(file, delimiter)
        how = {
            "format": "delimited text",
            "encoding": file.encoding,
            "delimiter": _NAMES.get(delimiter, delimiter),
            "quotes": "csv" if enclose else "text",
        }
        rows = split_rows(file.lines(), delimiter, enclose, is_padded(start, delimiter))
        found = read_grid(rows, options, how, delimiter)
    if enclose and options.quotes is None:
        check_no_rows_swallowed(found.rows, delimiter)
    return found


@contextmanager
def _fields_of_any_length() -> Iterator[None]:
    # The csv module's limit is global, and below ours.
    before = csv.field_size_limit(2 * max(limits.MAX_TEXT_CHARACTERS, _SAMPLE_CHARACTERS))
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _find_delimiter(start: str, options: ReadOptions) -> str:
    if hint := _EXCEL_HINT.match(start):
        return hint[1]
    if not start.strip():
        return ","
    # How quotes are used is not known yet, so a delimiter may prove itself either way.
    readings = [
        (delimiter, _sample(start, delimiter, quoting))
        for delimiter in DELIMITERS.values()
        for quoting in (True, False)
    ]
    named = [reading for reading in readings if named_header(reading[1], options) is not None]
    readings = named or [reading for reading in readings if _mostly_split(reading[1])]
    tests: list[Callable[[list[Row]], bool]] = [_has_labels, _is_rectangular]
    for test in tests:
        readings = [reading for reading in readings if test(reading[1])] or readings
    delimiters = dict(readings)
    if len(delimiters) == 1:
        return readings[0][0]
    could_be = " or ".join(_NAMES[delimiter] for delimiter in delimiters)
    cause = f"the delimiter could be {could_be}" if could_be else "no delimiter splits its rows"
    raise TextFocusError(
        f"{cause}. Each row needs a text and a label. Pass {setting('delimiter', 'NAME')}."
    )


def _sample(start: str, delimiter: str, enclose: bool) -> list[Row]:
    lines = io.StringIO(start)
    # Not strict: the sample may end inside a field.
    rows = (
        csv.reader(lines, delimiter=delimiter) if enclose else split_rows(lines, delimiter, False)
    )
    return list(islice(filter(filled_cells, rows), _SAMPLE_ROWS))


def _mostly_split(rows: list[Row]) -> bool:
    return sum(len(row) > 1 for row in rows) > len(rows) / 2


def _has_labels(rows: list[Row]) -> bool:
    split = [row for row in rows if len(row) > 1]
    columns = [
        column_values(split, position) for position in range(min(map(len, split), default=0))
    ]
    return any(map(look_like_labels, [*columns, [row[-1] for row in split]]))


def _is_rectangular(rows: list[Row]) -> bool:
    return len(set(map(len, rows))) == 1
