"""CSV, TSV, `text;label` lines, and a text on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Any

from textfocus.core.encodings import EncodedText
from textfocus.core.errors import TextFocusError
from textfocus.data.files import columns
from textfocus.data.files.columns import SAMPLE_CHARACTERS, TEXT_NAMES, Cells, name_key
from textfocus.data.files.grid import read_grid
from textfocus.data.files.header import filled_cells, named_header
from textfocus.data.files.table import LIMITS, Table
from textfocus.data.options import DELIMITERS, NoLabelsError, TableRequest, setting

_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_QUOTED = r'"(?:[^"]|"")*+"'
_ONE_COLUMN = "\0"  # a delimiter that no text file holds
_NAMES = {_ONE_COLUMN: "none", **{character: name for name, character in DELIMITERS.items()}}


def read_delimited(text: EncodedText, request: TableRequest) -> Table:
    """Detect the delimiter and the use of quotes, unless they are given, and read the rows."""
    csv_limit = csv.field_size_limit(LIMITS["bytes"])  # it is global, and below ours
    try:
        start = text.open().read(SAMPLE_CHARACTERS)
        sep = request.delimiter or _find_delimiter(start, request)
        one_column = sep == _ONE_COLUMN
        enclose = _is_csv(text, ",", most_fields=1) if one_column else _quotes_enclose(text, sep)
        quotes = request.quotes or ("csv" if enclose else "text")
        rows = _split(text.open(), sep, quotes, strict=True, skipinitialspace=_padded(start, sep))
        how = {"format": "delimited text", "delimiter": _NAMES.get(sep, sep), "quotes": quotes}
        return read_grid(rows, request, how, "" if one_column else sep)
    finally:
        csv.field_size_limit(csv_limit)


def _split(lines: Iterable[str], sep: str, quotes: str, **dialect: Any) -> Iterator[Cells]:
    dialect["quoting"] = csv.QUOTE_MINIMAL if quotes == "csv" else csv.QUOTE_NONE
    reader, last_good_line = csv.reader(lines, delimiter=sep, **dialect), 0
    try:
        for row in reader:
            last_good_line = reader.line_num
            yield row
    except csv.Error:
        raise TextFocusError(
            f"a double quote on line {last_good_line + 1} opens a field but does not close at its "
            f"end. Correct it, or pass {setting('quotes', 'text')} if quotes are part of the texts."
        ) from None


def _find_delimiter(start: str, request: TableRequest) -> str:
    if hint := _EXCEL_HINT.match(start):
        return hint[1]
    # How quotes are used is not known yet, so a delimiter may prove itself either way.
    dialects = product(DELIMITERS.values(), ("csv", "text"))
    readings = [(sep, _sample(start, sep, quotes)) for sep, quotes in dialects]
    named = [(sep, rows) for sep, rows in readings if named_header(rows, request) is not None]
    readings = named or [(sep, rows) for sep, rows in readings if _mostly_split(rows, request)]
    for test in (_has_labels, lambda rows: len(set(map(len, rows))) == 1):
        readings = [(sep, rows) for sep, rows in readings if test(rows)] or readings
    if not readings and not (request.needs_labels and start.strip()):
        return _ONE_COLUMN
    if len(found := dict(readings)) == 1:
        return readings[0][0]
    could_be = " or ".join(_NAMES[sep] for sep in found)
    cause = f"the delimiter could be {could_be}" if found else "no delimiter splits off a label"
    raise (TextFocusError if found else NoLabelsError)(
        f"{cause}. Pass {setting('delimiter', 'NAME')}."
    )


def _sample(start: str, sep: str, quotes: str) -> list[Cells]:
    return list(islice(filter(filled_cells, _split(io.StringIO(start), sep, quotes)), _SAMPLE_ROWS))


def _mostly_split(rows: list[Cells], request: TableRequest) -> bool:
    split = [row for row in rows if len(row) > 1]
    if not request.needs_labels and TEXT_NAMES.isdisjoint(map(name_key, rows[0] if rows else [])):
        split = [row for row in split if not row[-1].startswith(" ")]  # as after a comma in prose
    return len(split) > len(rows) / 2


def _has_labels(rows: list[Cells]) -> bool:
    split = [row for row in rows if len(row) > 1]
    places = [*range(min(map(len, split), default=0)), -1]
    return any(columns.look_like_labels(columns.column_values(split, place)) for place in places)


def _quotes_enclose(text: EncodedText, sep: str) -> bool:
    """Tell whether double quotes enclose fields, as in CSV, or are text, as in most TSV."""
    if sep == ",":
        return True
    field = rf'(?:{_QUOTED}|[^"{re.escape(sep)}]*+)'
    well_formed = re.compile(rf"{field}(?:{re.escape(sep)}{field})*+")
    uses = Counter(
        _use(line.rstrip("\n"), sep, well_formed) for line in text.open() if line.strip()
    )
    if uses["escaping"] or uses["absent"] + uses["inside"] == uses.total():
        return True
    if uses["unbalanced"]:
        return _is_csv(text, sep)
    # CSV writers leave no quote inside a bare field, and quote plain texts always or never.
    return not uses["inside"] and (sep != "\t" or uses["plain"] == 0 or uses["absent"] <= 1)


def _is_csv(text: EncodedText, sep: str, most_fields: float = float("inf")) -> bool:
    rows = csv.reader(text.open(), delimiter=sep, strict=True)
    try:
        return all(len(row) <= most_fields for row in rows)
    except csv.Error:
        return False


def _padded(start: str, sep: str) -> bool:
    """Tell whether fields are written as in `1, "a, b"`, with a space before the opening quote."""
    between = re.escape(sep)
    padded = rf'^(?:"[^"\n]*"|[^"\n]*){between} +"[^"\n]*(?:""[^"\n]*)*"(?:{between} |$)'
    return sep != " " and re.search(padded, start, re.MULTILINE) is not None


def _use(line: str, sep: str, well_formed: re.Pattern[str]) -> str:
    """Say what the quotes of this line seem to be for."""
    if '"' not in line:
        return "absent"
    if not well_formed.fullmatch(line):
        return "unbalanced" if line.startswith('"') or sep + '"' in line else "inside"
    fields = re.findall(_QUOTED, line)
    content = "".join(field[1:-1] for field in fields)
    if sep in content or '"' in content or sep.join(fields) == line:
        return "escaping"
    # Excel quotes a field with the list separator even where another delimiter is in use.
    return "separator" if "," in content or ";" in content or not content else "plain"
