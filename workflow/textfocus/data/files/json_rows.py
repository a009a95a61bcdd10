"""JSON Lines, and JSON in the shapes that people, pandas and SQuAD write."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from textfocus.core.encodings import EncodedText
from textfocus.core.errors import TextFocusError
from textfocus.data.files.columns import SAMPLE_CHARACTERS, SAMPLE_ROWS, choose_columns, name_key
from textfocus.data.files.grid import read_grid
from textfocus.data.files.table import Table, collect
from textfocus.data.labels import listed
from textfocus.data.options import TableRequest


class _Number(str):
    """A number, which keeps its spelling: `1.50` may be a text."""


# NaN is a missing value.
_JSON = json.JSONDecoder(
    parse_int=_Number, parse_float=_Number, parse_constant=lambda _: "", strict=False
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


def is_json(text: EncodedText, path: Path) -> bool:
    """Tell by the file's suffix, or else by how its text begins."""
    start, suffixes = text.open().read(SAMPLE_CHARACTERS), set(map(str.lower, path.suffixes))
    if suffixes & {".json", ".jsonl", ".ndjson"} and not suffixes & {".csv", ".tsv"}:
        return bool(start.strip())
    return _JSON_START.match(start) is not None


def read_json(text: EncodedText, request: TableRequest) -> Table:
    """Read a whole JSON document, or one on each line. A row is an object or a list."""
    first, _, rest = text.open().read(SAMPLE_CHARACTERS).lstrip().partition("\n")
    try:
        by_line = _parse(first, 1) is not None and bool(rest.strip())
    except TextFocusError:
        by_line = False
    lines = (_parse(line.rstrip("\n"), number) for number, line in enumerate(text.open(), 1))
    records = lines if by_line else iter(_records(_parse(text.open().read(), 1)))
    sample = list(islice(records, SAMPLE_ROWS))
    how = {"format": "JSON Lines" if by_line else "JSON"}
    if sample and isinstance(sample[0], dict) and _is_squad_article(sample[0]):
        records, how = _squad_questions(chain(sample, records)), {"format": "SQuAD"}
        sample = list(islice(records, SAMPLE_ROWS))
    objects = [record for record in sample if isinstance(record, dict)]
    names = _field_names(objects) if objects else None
    try:
        if names is None:
            return read_grid(_rows(chain(sample, records), None, {}), request, how)
        cells = [[cell or "" for cell in row] for row in _rows(iter(objects), names, {})]
        columns = choose_columns(names, cells, request)
        spellers = dict.fromkeys(columns.roles.get("label", ()), _label)
        spellers |= dict.fromkeys(columns.may_nest, _any_cell)
        rows = _rows(chain(sample, records), names, spellers)
        table = Table(collect(rows, columns), how | columns.describe())
        for line in text.open() if by_line else ():
            table.final_blank_lines = 0 if line.strip() else table.final_blank_lines + 1
        return table
    except UnicodeEncodeError as error:
        half = error.object[max(0, error.start - 30) : error.end]
        raise TextFocusError(f"{half!r} ends in half of a surrogate pair. Remove it.") from None


def _parse(text: str, first_line: int) -> Any:
    try:
        return _JSON.decode(text) if text.strip() else None
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise TextFocusError(f"{place} is not valid JSON: {error.msg}. Correct it.") from None
    except RecursionError:
        raise TextFocusError("its JSON is nested too deeply. Save a flat list of rows.") from None


def _records(document: Any) -> list[Any]:
    """Return the rows of a whole document, each an object or a list."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if _is_squad_article(document):
        return [document]
    tables = [key for key, value in lists.items() if value and isinstance(value[0], dict | list)]
    if tables == ["data"] and "columns" in lists:
        return [document["columns"], *document["data"]]
    if len(tables) > 1:
        raise TextFocusError(f"it holds several lists of rows: {listed(tables)}. Save one alone.")
    if tables:
        return document[tables[0]]
    values = list(document.values())
    if len(lists) == len(values):
        if len(set(map(len, values))) > 1:
            raise TextFocusError("its lists differ in length, so are not columns. Save rows.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if all(key.isdecimal() for key in values[0]):  # columns, each keyed by the row's number
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    return values


def _is_squad_article(record: dict[str, Any]) -> bool:
    paragraphs = record.get("paragraphs")
    return isinstance(paragraphs, list) and any(
        isinstance(paragraph, dict) and "qas" in paragraph for paragraph in paragraphs
    )


def _squad_questions(articles: Iterator[Any]) -> Iterator[dict[str, Any]]:
    """Yield a row for each question in SQuAD's articles, as the hub's form of SQuAD has."""
    try:
        for number, article in enumerate(filter(None, articles), 1):
            for paragraph in article["paragraphs"]:
                for asked in paragraph["qas"]:
                    yield {
                        "title": article.get("title") or f"article {number}",
                        "context": paragraph["context"],
                        "question": asked["question"],
                        "answers": asked["answers"],
                    }
    except (KeyError, TypeError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else "is of the wrong type"
        raise TextFocusError(
            f"an entry of SQuAD's article {number} {fault}. Each of its `paragraphs` needs a "
            "`context` and `qas`, and each of those a `question` and `answers`."
        ) from None


def _field_names(objects: list[dict[str, Any]]) -> list[str]:
    """List the fields. Spellings of a name are one field, unless an object has them all."""
    names: dict[str, None] = {}
    for record in objects:
        taken = {name_key(name) for name in names if name not in record}
        names.update((name, None) for name in record if name_key(name) not in taken)
    return list(names)


def _rows(
    records: Iterator[Any], names: list[str] | None, spellers: Mapping[int, Callable[[Any], Any]]
) -> Iterator[list[Any]]:
    """Yield the cells of objects with these `names`, or else of lists.

    A nested value becomes None, unless `spellers` has a function for its column's position.
    """
    for number, record in enumerate(records, 1):
        if names is not None and isinstance(record, dict | None):
            if not (record := record or {}).keys() >= set(names):
                respelt = {name_key(name): value for name, value in record.items()}
                record = {name: respelt.get(name_key(name)) for name in names} | record
            yield [spellers.get(p, _cell)(record[name]) for p, name in enumerate(names)]
        elif names is None and isinstance(record, list | None):
            if None in (cells := [_cell(value) for value in record or ()]):
                raise TextFocusError(f"row {number} is not a flat list. Correct it.")
            yield cells
        else:
            kind = "an object or a list" if names is None else "an object like the others"
            raise TextFocusError(f"row {number} is not {kind}. Correct it.")


def _label(value: Any) -> str | None:
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        return f"[{', '.join(value)}]"
    return _cell(value)


def _any_cell(value: Any) -> str | None:
    return _as_json(value) if isinstance(value, list | dict) else _cell(value)


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if isinstance(value, list | dict) else value or ""
