"""Questions with their contexts and gold answers, from SQuAD's JSON or from any table."""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.files import Table, read_table
from textfocus.data.files.columns import LABEL_NAMES
from textfocus.data.files.formats import name_of
from textfocus.data.frames import AnyFrame
from textfocus.data.options import ReadOptions, WantedColumn

# The usual names of each column, the likeliest first.
_CONTEXT = ("context", "passage", "paragraph", "document", "text")
_QUESTION = ("question", "query")
_ANSWER = ("answers", "answer", "gold_answer", "ground_truth")
# A string with any gap before the next one, or else what numpy prints around an array.
_PRINTED = re.compile(
    r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\d)(\s+(?=['"\d]))?|array|,\s*dtype=[\w'<]+"""
)


def read_questions(
    source: "Path | AnyFrame",
    options: ReadOptions | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> Table:
    """Read a file or a frame of questions, as `text`, `question`, `answers` and `article`.

    `text` is the context, any one of `answers` is right, and `article` is the context's title, or
    null. A column that is not given is found by its usual names.
    """
    others = {
        "text": WantedColumn(_CONTEXT),
        "question": WantedColumn((question_column,) if question_column else _QUESTION),
        "answer": WantedColumn((answer_column,) if answer_column else _ANSWER, may_nest=True),
        "article": WantedColumn(("title",), is_required=False, may_nest=True),
    }
    table = read_table(source, options, labels="ignored", others=others)
    name = name_of(source)
    answers = [_answers_in(cell, line, name) for line, cell in table.rows["line", "answer"].rows()]
    article = pl.col("article").replace("", None) if "article" in table.rows else pl.lit(None)
    table.rows = table.rows.select(
        "text",
        "question",
        answers=pl.Series(answers, dtype=pl.List(pl.String)),
        article=article.cast(pl.String),
    )
    table.drop("no question", pl.col("question") == "")
    table.drop("no answer", pl.col("answers").list.len() == 0)
    if table.rows.is_empty():
        raise TextFocusError(f"no row of {name} has a context, a question and an answer. Add some.")
    return table


def holds_questions(path: Path, options: ReadOptions | None = None) -> bool:
    """Tell by its columns' names whether a file is meant as questions, even if it lacks a column.

    Questions beside a column of labels are texts to classify, unless they have both contexts and
    answers. A file that cannot be read holds no questions.
    """
    options = options or ReadOptions()
    given = options.text_column
    contexts = (given,) if isinstance(given, str) else tuple(given or _CONTEXT)
    beside = {"context": contexts, "answer": _ANSWER, "class": tuple(sorted(LABEL_NAMES))}
    others = {"text": WantedColumn(_QUESTION)}
    for role, names in beside.items():
        others[role] = WantedColumn(names, is_required=False, may_nest=True)
    try:
        options = options.model_copy(update={"text_column": None})
        found = read_table(path, options, labels="ignored", others=others).rows
    except TextFocusError:
        return False
    if given and "context" not in found:  # the questions themselves were named as the texts
        return False
    return ("context" in found) + ("answer" in found) > ("class" in found)


def _answers_in(cell: str, line: int, source: str) -> list[str]:
    """Return the one answer in a cell, or the several of a list as JSON or pandas writes it."""
    given: Any = cell
    if cell.startswith(("[", "{")):
        for parse in (json.loads, _from_python):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                given = parse(cell)
                break
    # SQuAD has a list of objects with a `text`, and the hub an object with a list of them.
    given = given.get("text", given) if isinstance(given, dict) else given
    listed = given if isinstance(given, list) else [given]
    answers = [one.get("text", one) if isinstance(one, dict) else one for one in listed]
    if not all(isinstance(one, str | int | float | None) for one in answers):
        raise TextFocusError(
            f"cannot read {source}: the answer of row {line} is {cell[:60]!r}. Give a text, a list "
            "of texts, or objects with a `text`."
        )
    texts = (str(one).replace("\r\n", "\n").strip() for one in answers if one is not None)
    return list(filter(None, texts))


def _from_python(cell: str) -> Any:
    """Parse what pandas writes to CSV for a list or an array, which may be `['a' 'b']`."""
    parsed = ast.literal_eval(
        _PRINTED.sub(lambda part: (part[1] or "") + "," * bool(part[2]), cell)
    )
    return parsed if isinstance(parsed, list | dict) else cell
