"""A log of a model's answers: chat requests, or a table of questions, contexts and answers."""

import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.encodings import EncodedText, decode, is_utf8
from textfocus.core.errors import TextFocusError, unknown
from textfocus.data.conversation import Conversation
from textfocus.data.files import Table, read_table
from textfocus.data.files.columns import name_key
from textfocus.data.files.formats import file_content, name_of
from textfocus.data.files.json_rows import is_json
from textfocus.data.files.table import OTHER_COLUMNS, check_limit
from textfocus.data.frames import AnyFrame
from textfocus.data.log_entry import (
    FIELD_NAMES,
    WANTED,
    fields_of,
    has_role,
    is_entry,
    other_fields,
    read_entry,
)
from textfocus.data.options import ENCODING_REMEDY, ReadOptions, WantedColumn

_BINARY = (b"PAR1", b"PK\x03\x04")  # how Parquet and workbooks begin
_TEXTS = pl.List(pl.String)
_COLUMNS: dict[str, Any] = {
    "line": pl.Int64,
    "text": pl.String,  # the question
    "answer": pl.String,
    "logged_model": pl.String,
    "contexts": _TEXTS,
    "messages": _TEXTS,  # as JSON, like the tools
    "tools": _TEXTS,
    "label": pl.String,
    "error": pl.String,
}


class NoLogError(TextFocusError):
    """The file has none of a log's fields, so it may be meant for another kind of task."""


def read_log(
    source: "Path | AnyFrame",
    options: ReadOptions | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> Table:
    """Read every line or row, in its place. One that cannot be used has the reason as its `error`.

    `conversation_of` turns a row into what the model was told. A row's `answer` is null only where
    the whole log has none. The option `text_column` names the contexts.
    """
    options = options or ReadOptions()
    if isinstance(options.text_column, list):
        raise TextFocusError("a log has one column of contexts. Give --text-column once.")
    given = {"contexts": options.text_column, "question": question_column, "answer": answer_column}
    names = FIELD_NAMES | {role: (name,) for role, name in given.items() if name}
    entries, table = _json_entries(source, options) or _table_entries(source, options, names)
    check_limit("rows", len(entries))
    fields = list(dict.fromkeys(key for one in entries if isinstance(one, dict) for key in one))
    for name in filter(None, given.values()):
        if name_key(name) not in map(name_key, fields):
            raise unknown("column", name, fields)

    rows, others, used = [], [], dict[str, dict[str, None]]()
    for line, entry in enumerate(entries, 1):
        found = fields_of(entry, names) if isinstance(entry, dict) else {}
        rows.append({"line": line, "text": ""} | read_entry(entry, found))
        others.append(other_fields(entry, found.values()) if isinstance(entry, dict) else {})
        for role, name in found.items():
            used.setdefault(role, {})[name] = None
    table.how |= {f"{role} column": ", ".join(names) for role, names in used.items()}
    table.rows = pl.DataFrame(rows, schema=_COLUMNS)
    if table.rows["answer"].count():
        unanswered = pl.when(pl.col("answer").is_null()).then(pl.lit("no answer was logged"))
        table.rows = table.rows.with_columns(pl.col("error").fill_null(unanswered))
    for row, own in zip(rows, others, strict=True):
        own |= {"model": str(row["logged_model"])} if row.get("logged_model") else {}  # to group by
    if columns := dict.fromkeys((name for one in others for name in one), pl.String):
        table.rows = table.rows.hstack([pl.DataFrame(others, columns).to_struct(OTHER_COLUMNS)])
    if not table.rows["error"].null_count():
        kind = TextFocusError if used.keys() & {"request", "contexts"} else NoLogError
        first = "".join(f" Row 1: {error.rstrip('.')}." for error in table.rows["error"].head(1))
        raise kind(f"no row of {name_of(source)} can be traced.{first}")
    return table


def conversation_of(row: Mapping[str, Any]) -> Conversation:
    """What the model was told in a row of `read_log`, and what it answered."""
    if not row["messages"]:
        return Conversation.about(row["contexts"], row["text"], row["answer"])
    request = {key: list(map(json.loads, row[key])) for key in ("messages", "tools")}
    return Conversation.of_chat(request, answer=row["answer"])


def _json_entries(source: Any, options: ReadOptions) -> tuple[list[Any], Table] | None:
    """The entries of JSON Lines or a JSON list, with an error for each line that is no JSON.

    None for any other file, also one that cannot be opened, since `read_table` says why.
    """
    if not isinstance(source, Path) or options.delimiter:
        return None
    try:
        content = file_content(source)
    except (TextFocusError, OSError, EOFError, zlib.error):
        return None
    if content.startswith(_BINARY):
        return None
    try:
        text = decode(content, options.encoding, ENCODING_REMEDY)
    except TextFocusError:  # a line that was cut within a character must cost no other
        text = EncodedText(b"\n".join(map(_if_text, content.split(b"\n"))), "utf-8")
    if not is_json(text, source):
        return None
    whole = text.open().read().rstrip()
    document = _parsed(whole)
    if isinstance(document, TextFocusError) or (is_entry(document) and "\n" not in whole.strip()):
        entries, form = list(map(_parsed, whole.split("\n"))), "JSON Lines"
    elif listed_entries := _entries_of(document):
        entries, form = listed_entries, "JSON"
    else:
        return None
    entries = [{"messages": one} if has_role(one) else one for one in entries]
    how = {"format": form, "encoding": text.encoding}
    return entries, Table(pl.DataFrame(), how, notices=list(filter(None, [text.notice])))


def _if_text(line: bytes) -> bytes:
    """The line, or else one that is no JSON."""
    return line if is_utf8(line) and b"\0" not in line else b"{?"


def _parsed(line: str) -> Any:
    """The JSON value, or the error."""
    try:
        value = json.loads(line, strict=False)
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at')}, column {error.colno})"
        return TextFocusError(cause if line.strip() else "empty row")
    except UnicodeEncodeError:
        return TextFocusError("it holds half of a surrogate pair, so it is not valid Unicode")
    except (ValueError, RecursionError):
        return TextFocusError("its JSON is nested too deeply, or has too long a number")
    return value


def _entries_of(document: Any) -> list[Any]:
    """The entries of a whole document, which may hold its columns as lists, as ragas' do."""
    if is_entry(document):
        return [document]
    if isinstance(document, dict) and "question" in fields_of(document, FIELD_NAMES):
        sizes = {len(one) if isinstance(one, list) else None for one in document.values()}
        if None not in sizes and len(sizes) == 1:
            return [
                dict(zip(document, row, strict=True))
                for row in zip(*document.values(), strict=True)
            ]
    return document if isinstance(document, list) else []


def _table_entries(
    source: "Path | AnyFrame", options: ReadOptions, names: Mapping[str, Sequence[str]]
) -> tuple[list[Any], Table]:
    """The rows of any other file or a frame. Their lists and objects are spelt as text."""
    first = WantedColumn(
        tuple(dict.fromkeys([*names["question"], *names["request"]])), may_nest=True
    )
    options = options.model_copy(update={"text_column": None})
    try:
        table = read_table(
            source, options, labels="ignored", others={"text": first}, keep_columns=True
        )
    except TextFocusError as error:
        cause, asks, _ = str(error).partition(" Pass --text-column")
        raise (NoLogError(f"{cause} {WANTED}") if asks else error) from None
    name = table.how.pop("text column")
    rows = pl.concat([table.rows, *table.left_out], how="diagonal").sort("line")
    rows = rows.head(rows.height - table.final_blank_lines)
    return [{name: row["text"], **row.get(OTHER_COLUMNS, {})} for row in rows.to_dicts()], table
