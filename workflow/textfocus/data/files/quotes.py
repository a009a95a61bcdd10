"""Whether double quotes enclose fields, as in CSV, or are part of the text, as in most TSV."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.encoding import TextFile
from textfocus.data.options import setting

_MOST_LABELS_CHECKED = 1000


def split_rows(
    lines: Iterable[str], delimiter: str, enclose: bool, padded: bool = False
) -> Iterator[list[str]]:
    if not enclose:
        yield from (line.rstrip("\n").split(delimiter) for line in lines)
        return
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=padded)
    last_good_line = 0
    try:
        for row in reader:
            last_good_line = reader.line_num
            yield row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.text_too_long(f"a field from line {last_good_line + 1}") from None
        raise TextFocusError(
            f"a double quote on line {last_good_line + 1} opens a field but does not close at its "
            f"end. Correct it, or pass {setting('quotes', 'text')} if quotes are part of the texts."
        ) from None


def quotes_enclose(file: TextFile, delimiter: str) -> bool:
    if delimiter == ",":
        return True
    uses = _count_uses(file.lines(), delimiter)
    if uses["escaping"] or uses["absent"] + uses["inside"] == uses.total():
        return True
    if uses["unbalanced"]:
        return _is_valid_csv(file, delimiter)
    # CSV writers leave no quote inside a bare field, and quote plain texts always or never.
    return not uses["inside"] and (delimiter != "\t" or uses["plain"] == 0 or uses["absent"] <= 1)


def is_padded(start: str, delimiter: str) -> bool:
    """Whether fields are written as in `1, "a, b"`, with a space before the opening quote."""
    between = re.escape(delimiter)
    field = rf'{between} +"[^"\n]*(?:""[^"\n]*)*"(?:{between} |$)'
    bare_fields = r'^(?:"[^"\n]*"|[^"\n]*)'
    return delimiter != " " and re.search(bare_fields + field, start, re.MULTILINE) is not None


def check_no_rows_swallowed(rows: pl.DataFrame, delimiter: str) -> None:
    """Two stray quotes on different lines are valid CSV, and make one text of the rows between."""
    spanning = rows["text"].filter(rows["text"].str.contains("\n", literal=True))
    labels = rows["label"].unique(maintain_order=True).head(_MOST_LABELS_CHECKED)
    label = "|".join(pl.escape_regex(label) for label in labels if label.strip())
    if spanning.is_empty() or not label:
        return
    between = pl.escape_regex(delimiter)
    pattern = rf"\A[^\n]*{between}(?:{label})\n|\n(?:{label}){between}[^\n]*\z"
    if delimiter == "\t":
        pattern = r"\A[^\n]*\t[^\n]*\n|\n[^\n]*\t[^\n]*\z"
        spanning = spanning.filter(spanning.str.contains(rf"[\t\n](?:{label})[\t\n]"))
    for text in spanning.filter(spanning.str.contains(pattern)).head(1):
        raise TextFocusError(
            f"the quoted text {text[:40]!r} spans lines that look like rows of their own. "
            f"Pass {setting('quotes', 'text')} if they are, or csv if it is one text."
        )


def _count_uses(lines: Iterable[str], delimiter: str) -> Counter[str]:
    between = re.escape(delimiter)
    quoted = r'"(?:[^"]|"")*+"'
    field = rf'(?:{quoted}|[^"{between}]*+)'
    well_formed = re.compile(rf"{field}(?:{between}{field})*+")
    uses: Counter[str] = Counter()
    for line in lines:
        if '"' not in line:
            uses["absent"] += not line.isspace()
        elif well_formed.fullmatch(line := line.rstrip("\n")):
            uses[_purpose(re.findall(quoted, line), line, delimiter)] += 1
        else:
            opens_a_field = line.startswith('"') or delimiter + '"' in line
            uses["unbalanced" if opens_a_field else "inside"] += 1
    return uses


def _purpose(quoted_fields: list[str], line: str, delimiter: str) -> str:
    """Why a CSV writer might have quoted these fields."""
    content = "".join(field[1:-1] for field in quoted_fields)
    if delimiter in content or '"' in content or delimiter.join(quoted_fields) == line:
        return "escaping"
    # Excel quotes a field with the list separator even where another delimiter is in use.
    return "separator" if "," in content or ";" in content or not content else "plain"


def _is_valid_csv(file: TextFile, delimiter: str) -> bool:
    try:
        deque(split_rows(file.lines(), delimiter, enclose=True), maxlen=0)
    except TextFocusError:
        return False
    return True
