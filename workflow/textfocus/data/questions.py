"""Questions with contexts and gold answers: SQuAD's JSON, the hub's form of it, or a table."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.encodings import decode
from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.data.files import Table, read_table
from textfocus.data.files.json_rows import is_json
from textfocus.data.files.table import LIMITS
from textfocus.data.options import ENCODING_REMEDY, ReadOptions

_COLUMNS: dict[str, Any] = {
    "text": pl.String,
    "question": pl.String,
    "answers": pl.List(pl.String),
    "article": pl.String,
}


def read_questions(
    path: Path,
    options: ReadOptions | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> Table:
    """`text` is the context, and any of `answers` is right. A context may have no `article`."""
    options = options or ReadOptions()
    names_columns = options.text_column or question_column or answer_column
    table = None if names_columns else read_squad(path, options.encoding)
    table = table or _read_flat(path, options, question_column, answer_column)
    if table.rows.is_empty():
        raise TextFocusError(f"no row of {path} has a context, a question and an answer. Add some.")
    return table


def read_squad(path: Path, encoding: str | None = None) -> Table | None:
    """None for any other file, also for a damaged one: `read_table` names its fault."""
    try:
        records, how, notices = _records(path, encoding)
    except (OSError, EOFError, ValueError, zlib.error, pl.exceptions.PolarsError, TextFocusError):
        return None
    first = records[0] if records and isinstance(records[0], dict) else {}
    if "paragraphs" in first:
        read, name = _from_articles, "SQuAD"
    elif {"context", "question"} <= first.keys() and isinstance(first.get("answers"), dict | list):
        read, name = _from_rows, "SQuAD, a question in each row"
    else:
        return None
    try:
        rows = pl.DataFrame(list(read(records)), schema=_COLUMNS, orient="row")
    except (KeyError, TypeError, AttributeError, UnicodeError, pl.exceptions.PolarsError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else "an entry is amiss"
        raise TextFocusError(
            f"cannot read {path} as SQuAD: {fault}. Every `context` and `question` must be a "
            "text, and `answers` a list of objects with a `text`."
        ) from None
    return _usable(Table(rows, {"format": name, **how}, notices=notices))


def order_questions(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Distinct questions, in the order of a seeded hash. One that recurs has all its answers."""
    answers = pl.col("answers").explode(empty_as_null=False).unique().sort()
    rows = rows.group_by("text", "question").agg(answers, pl.col("article").min())
    hashes = [stable_hash(seed, *row) for row in rows.select("text", "question").iter_rows()]
    return rows.with_columns(row=pl.Series(hashes, dtype=pl.Int64)).sort("row", "text")


def _records(path: Path, encoding: str | None) -> tuple[list[Any], dict[str, str], list[str]]:
    """The file's articles or rows, how they were read, and what the user must be told."""
    if not path.is_file() or path.stat().st_size > LIMITS["bytes"]:
        return [], {}, []
    if (content := path.read_bytes()).startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LIMITS["bytes"])
    if content.startswith(b"PAR1"):
        is_squad = "answers" in pl.read_parquet_schema(io.BytesIO(content))
        return pl.read_parquet(content).to_dicts() if is_squad else [], {}, []
    text = decode(content, encoding, ENCODING_REMEDY)
    if not is_json(text, path) or '"answers"' not in (whole := text.open().read()):
        return [], {}, []
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    try:
        document = decoder.decode(whole)
    except json.JSONDecodeError:
        document = [decoder.decode(line) for line in whole.split("\n") if line.strip()]
    document = document.get("data", document) if isinstance(document, dict) else document
    records = document if isinstance(document, list) else [document]
    return records, {"encoding": text.encoding}, [text.notice] if text.notice else []


def _from_articles(records: list[Any]) -> Iterator[tuple[Any, ...]]:
    for number, article in enumerate(records, 1):
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                yield _row(paragraph["context"], asked, article.get("title") or f"article {number}")


def _from_rows(records: list[Any]) -> Iterator[tuple[Any, ...]]:
    return (_row(row["context"], row, row.get("title")) for row in records)


def _row(context: Any, asked: dict[str, Any], article: Any) -> tuple[Any, ...]:
    given = asked["answers"] or []
    given = given["text"] if isinstance(given, dict) else given
    given = given if isinstance(given, list) else [given]
    answers = [_cleaned(one["text"] if isinstance(one, dict) else one) for one in given]
    texts = _cleaned(context), _cleaned(asked["question"])
    return *texts, list(filter(None, answers)), _cleaned(article) or None


def _cleaned(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").replace("\r", "\n").strip()


def _read_flat(path: Path, options: ReadOptions, question: str | None, answer: str | None) -> Table:
    options = options.model_copy(update={"text_column": options.text_column or "context"})
    others = {"question": question or "question", "answer": answer or "answer"}
    try:
        table = read_table(path, options, needs_labels=False, others=others)
    except TextFocusError as error:
        # Without labels, `a, b, c` passes for a line of prose.
        options = options.model_copy(update={"delimiter": options.delimiter or ","})
        try:
            table = read_table(path, options, needs_labels=False, others=others)
        except TextFocusError:
            raise error from None
    with suppress(TextFocusError):  # most tables have no titles
        table = read_table(path, options, needs_labels=False, others=others | {"article": "title"})
    table.how.pop("label column", None)
    article = pl.col("article").replace("", None) if "article" in table.rows else pl.lit(None)
    table.rows = table.rows.select(
        "text",
        "question",
        answers=pl.concat_list(pl.col("answer").replace("", None)).list.drop_nulls(),
        article=article.cast(pl.String),
    )
    return _usable(table)


def _usable(table: Table) -> Table:
    table.drop("no context", pl.col("text") == "")
    table.drop("no question", pl.col("question") == "")
    table.drop("no answer", pl.col("answers").list.len() == 0)
    return table
