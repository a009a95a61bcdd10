"""Show how a file of labelled texts, or of questions, is read."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from textfocus.core.errors import TextFocusError
from textfocus.core.terminal import printable, writable
from textfocus.data.options import ReadOptions, flag

if TYPE_CHECKING:
    from textfocus.data.files import Table

_SHOWN_LABELS = 20
_SHOWN_ROWS = 5
_SHOWN_CHARACTERS = 80


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a file of labelled texts or of questions, or a folder of class folders",
    )
    parser.add_argument(
        "--jsonl", action="store_true", help="print each row's text and label as JSON Lines"
    )
    add_read_options(parser)


def add_read_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data", "Each is detected unless given.")
    for key, field in ReadOptions.model_fields.items():
        action = "append" if key == "text_column" else "store"
        metavar = key.split("_")[-1].upper()
        group.add_argument(flag(key), action=action, metavar=metavar, help=field.description)


def read_options(args: argparse.Namespace) -> ReadOptions:
    given = {key: getattr(args, key) for key in ReadOptions.model_fields}
    if len(given["text_column"] or []) == 1:
        [given["text_column"]] = given["text_column"]
    try:
        return ReadOptions(**{key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key, remedy = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
        raise TextFocusError(f"{flag(key)} cannot be {given[key]!r}: {remedy}.") from None


def run(args: argparse.Namespace) -> None:
    from textfocus.data.files import read_table

    options = read_options(args)
    if (questions := _questions(args.file, options)) is not None:
        _show_questions(questions, args.jsonl)
        return
    found = read_table(args.file, options)
    if not args.jsonl:
        for line in _summary(found):
            print(writable(printable(line)))
        return
    # JSON's ASCII escapes keep control characters off the terminal, in any locale.
    for row in found.rows.select("text", "label").iter_rows(named=True):
        print(json.dumps(row))
    for line in [*found.notices, *_dropped(found)]:
        print(printable(line), file=sys.stderr)


def _questions(file: Path, options: ReadOptions) -> Table | None:
    """Those of a SQuAD file, or of a table with `context`, `question` and `answer`."""
    from textfocus.data.questions import read_questions, read_squad

    if options.text_column or options.label_column:
        return None
    if squad := read_squad(file, options.encoding):
        return squad
    try:
        return read_questions(file, options)
    except TextFocusError:
        return None


def _show_questions(found: Table, as_json: bool) -> None:
    rows = found.rows.rename({"text": "context"})
    if as_json:
        for row in rows.iter_rows(named=True):
            print(json.dumps(row))
        for line in [*found.notices, *_dropped(found)]:
            print(printable(line), file=sys.stderr)
        return
    lines = [f"{name}: {value}" for name, value in found.how.items()] + found.notices
    lines += [f"questions: {rows.height:,}", *(_dropped(found) or ["dropped: 0"])]
    lines += [f"contexts: {rows['context'].n_unique():,}", "first questions:"]
    for question, answers in rows["question", "answers"].head(_SHOWN_ROWS).iter_rows():
        lines.append(f"  [{_shortened(answers[0])}] {_shortened(question)}")
    for line in lines:
        print(writable(printable(line)))


def _summary(found: Table) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in found.how.items())
    yield from found.notices
    if found.label_names:
        yield "label names: " + ", ".join(f"{n}={name}" for n, name in found.label_names.items())
    yield f"rows: {len(found.rows):,}"
    yield from _dropped(found) or ["dropped: 0"]
    counts = found.rows["label"].value_counts().sort("count", "label", descending=[True, False])
    yield f"labels: {len(counts):,}"
    for label, count in counts.head(_SHOWN_LABELS).iter_rows():
        yield f"  {_shortened(label)}: {count:,}"
    if len(counts) > _SHOWN_LABELS:
        yield f"  and {len(counts) - _SHOWN_LABELS:,} more"
    yield "first rows:"
    for text, label in found.rows["text", "label"].head(_SHOWN_ROWS).iter_rows():
        yield f"  [{_shortened(label)}] {_shortened(text)}"


def _dropped(found: Table) -> list[str]:
    return [f"dropped, {reason}: {count:,}" for reason, count in found.dropped.items()]


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."
