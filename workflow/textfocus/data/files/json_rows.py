"""JSON Lines, and JSON in the shapes that people and pandas write."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.columns import SAMPLE_ROWS, choose_columns, name_key
from textfocus.data.files.encoding import TextFile
from textfocus.data.files.grid import read_grid
from textfocus.data.files.rows import EMPTY_ROW, LabelledFile, collect
from textfocus.data.labels import listed
from textfocus.data.options import ReadOptions, setting

# Numbers keep their spelling, and NaN is a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
# Strict enough to pass over texts that begin with "[SEP]", "[[link]]" or "{name}".
_JSON_START = re.compile(
    r"""\s* (
        (\[\s*)? \{\s* ("[^\n]*"\s*: | \}\s*$)  # an object, or a list of objects
        | \[\s* \[\s* ("|[0-9]+,)                 # a list of lists
        | \[ [^\n]*" [^\n]*\] [ ]* (\n|$)         # a list on each line
    )""",
    re.VERBOSE,
)
_START_CHARACTERS = 2**21
_same_key = lru_cache(maxsize=1024)(name_key)


def is_json(file: TextFile) -> bool:
    start = file.read(_START_CHARACTERS)
    suffixes = {suffix.lower() for suffix in file.source.path.suffixes}
    if suffixes & {".json", ".jsonl", ".ndjson"} and not suffixes & {".csv", ".tsv"}:
        return bool(start.strip())
    return _JSON_START.match(start) is not None


def read_json(file: TextFile, options: ReadOptions) -> LabelledFile:
    by_line = _has_a_value_on_each_line(file)
    how = {"format": "JSON Lines" if by_line else "JSON", "encoding": file.encoding}
    records = _lines(file) if by_line else iter(_records(_parse(file.read(), 1)))
    sample = list(islice(records, SAMPLE_ROWS))
    records = chain(sample, records)
    try:
        if any(isinstance(record, dict) for record in sample):
            return _read_objects(records, sample, options, how)
        return read_grid(_arrays(records), options, how)
    except UnicodeEncodeError as error:
        text = error.object[max(0, error.start - 30) : error.end]
        raise TextFocusError(
            f"the text {text!r} holds half of a Unicode surrogate pair. Remove that escape."
        ) from None


def _has_a_value_on_each_line(file: TextFile) -> bool:
    first, _, rest = file.read(_START_CHARACTERS).lstrip().partition("\n")
    try:
        _DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    return bool(rest.strip())


def _lines(file: TextFile) -> Iterator[Any]:
    file.check_row_count(quotes_span_lines=False)
    for number, line in enumerate(file.lines(), 1):
        yield None if line.isspace() else _parse(line.rstrip("\n"), number)


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise TextFocusError(f"{place} is not valid JSON: {error.msg}. Correct it.") from None
    except RecursionError:
        raise TextFocusError("its JSON is nested too deeply. Save a flat list of rows.") from None


def _records(document: Any) -> list[Any]:
    records = _records_in_object(document) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise TextFocusError("it holds a single value. Save a list of rows.")
    limits.check_rows(len(records))
    return records


def _records_in_object(document: dict[str, Any]) -> list[Any]:
    tables = [key for key, value in document.items() if _is_list_of_rows(value)]
    if tables == ["data"] and isinstance(document.get("columns"), list):
        return [document["columns"], *document["data"]]
    if len(tables) == 1:
        return document[tables[0]]
    if tables:
        raise TextFocusError(f"it holds several lists of rows: {listed(tables)}. Save one alone.")
    values = list(document.values())
    if all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise TextFocusError("its lists differ in length, so are not columns. Save rows.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if all(key.isdecimal() for key in values[0]):  # Columns, each keyed by the row's number.
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    return values


def _is_list_of_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _read_objects(
    records: Iterable[Any], sample: list[Any], options: ReadOptions, how: dict[str, str]
) -> LabelledFile:
    objects = [record for record in sample if isinstance(record, dict)]
    names = _field_names(objects)
    cells = [[_cell(_field(record, name)) or "" for name in names] for record in objects]
    columns = choose_columns(names, cells, options)
    rows = collect(_pairs(records, names[columns.text], names[columns.label]))
    return LabelledFile(rows, {}, {**how, **columns.describe()})


def _field_names(objects: list[dict[str, Any]]) -> list[str]:
    """Spellings of a name count as one field, unless an object has them side by side."""
    names: dict[str, None] = {}
    for record in objects:
        taken = {_same_key(name) for name in names if name not in record}
        names.update((name, None) for name in record if _same_key(name) not in taken)
    return list(names)


def _field(record: dict[str, Any], name: str) -> Any:
    if name in record:
        return record[name]
    return next((record[key] for key in record if _same_key(key) == _same_key(name)), None)


def _pairs(records: Iterable[Any], text_name: str, label_name: str) -> Iterator[tuple[str, str]]:
    for number, record in enumerate(records, 1):
        if record is None:
            yield EMPTY_ROW
            continue
        if not isinstance(record, dict):
            raise TextFocusError(f"row {number} is not an object like the others. Correct it.")
        text, label = _cell(_field(record, text_name)), _cell(_field(record, label_name))
        if text is None or label is None:
            role = "text" if text is None else "label"
            raise TextFocusError(
                f"the {role} of row {number} is a list or an object. "
                f"Pass {setting(f'{role}_column', 'NAME')} for a field with one {role} in each row."
            )
        yield text, label


def _arrays(records: Iterable[Any]) -> Iterator[list[str]]:
    for number, record in enumerate(records, 1):
        cells = [_cell(value) for value in record] if isinstance(record, list) else [None]
        if record is not None and None in cells:
            raise TextFocusError(f"row {number} is not an object or a flat list. Correct it.")
        yield [cell or "" for cell in cells]


def _cell(value: Any) -> str | None:
    """None for a list or an object."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else None
