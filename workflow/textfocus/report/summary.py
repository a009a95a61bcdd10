"""A task's ranking and verdict, for a terminal."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from textfocus.core.terminal import printable
from textfocus.report.outcome import Outcome


def summary_lines(task: Outcome, width: int) -> Iterator[str]:
    """The lines to print for `task`, wrapped at `width`.

    The verdict comes last, where it stays in sight. Commands stay on one line, to be copied.
    """

    def wrapped(text: str, indent: str = "") -> list[str]:
        return textwrap.wrap(
            printable(text), width, subsequent_indent=indent, break_on_hyphens=False
        )

    yield ""
    for term, meaning in (task.terms | {"Brackets": "A 95% interval."}).items():
        yield from wrapped(f"{term}: {meaning}", "  ")
    yield ""
    table = _table(task)
    sizes = [max(map(len, column)) for column in zip(*table, strict=True)]
    if sum(sizes) + 2 * (len(sizes) - 1) <= width:
        for title, *cells in table:
            yield "  ".join([title.ljust(sizes[0]), *map(str.rjust, cells, sizes[1:])])
    else:
        for title, *cells in table[1:]:
            named = (f"{name} {cell}" for name, cell in zip(table[0][1:], cells, strict=True))
            yield from wrapped(f"{title}: {', '.join(named)}", "    ")
    yield ""
    yield from wrapped(task.why_paint_leads)
    first, *reasons = task.verdict["sentences"]
    for row in task.rows:
        reason = task.reason(row)
        if reason and not row["control"] and not any(_says(one, row, reason) for one in reasons):
            yield from wrapped(f"{row['title']}: {reason}", "  ")
    yield ""
    yield from wrapped(first)
    yield from wrapped(" ".join(reasons))
    for warning in task.warnings:
        yield from wrapped(f"Note: {warning}", "  ")
    install = task.explain and task.install
    for step in filter(None, [task.explain, install, task.more_mosaics, task.more_checks]):
        yield ""
        yield from wrapped(f"{step.purpose}:")
        yield f"  {step.command}"
    yield ""


def _says(sentence: str, row: Mapping[str, Any], reason: str) -> bool:
    return sentence.startswith(row["title"]) and reason[1:] in sentence


def _table(task: Outcome) -> list[list[str]]:
    scores = {"TextFocus": ("textfocus", "ci")} if task.has_mosaics else {}
    scores["Word test"] = ("word_test", "word_test")
    return [["", *scores, f"{task.unit.title()}s"]] + [
        [
            f"{'>' if task.is_named(row) else ' '} {row['title']}",
            *(_score(row, *columns) for columns in scores.values()),
            f"{row['mosaics']:,}",
        ]
        for row in task.rows
    ]


def _score(row: Mapping[str, Any], name: str, prefix: str) -> str:
    if row[name] is None:
        return "undefined"
    low, high = row[f"{prefix}_low"], row[f"{prefix}_high"]
    return f"{row[name]:z.2f}" + ("" if low is None else f" [{low:z.2f}, {high:z.2f}]")
