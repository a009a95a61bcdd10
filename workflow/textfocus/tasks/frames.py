"""A user's polars or pandas frame as the rows of a task."""

from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.data.frames import as_polars, is_frame, spelt_out
from textfocus.data.labels import canonical_label


def labelled_texts(frame: Any) -> pl.DataFrame:
    """The column `text`, and `label` and `pair` if the frame has them."""
    advice = "Give a file, or a frame with the column `text`, and perhaps `label` and `pair`."
    rows = as_polars(frame, ("text", *_present(frame, "label", "pair")), advice, whole=False)
    if isinstance(kind := rows.schema.get("label"), pl.List) and not kind.inner.is_nested():
        rows = rows.with_columns(label=spelt_out(pl.col("label")))
    rows = _as_texts(rows, f"each row needs one text, and a label or a flat list of them. {advice}")
    if "label" not in rows:
        return rows
    spellings = {label: canonical_label(label) for label in rows["label"].unique()}
    return rows.with_columns(pl.col("label").replace_strict(spellings))


def questions(frame: Any) -> pl.DataFrame:
    """The columns of `data.questions.read_questions`."""
    advice = (
        "This model writes text. Give a SQuAD file, or a frame with the columns `context`, "
        "`question` and `answer`. Or make it a classifier with a `template` and `label_words`."
    )
    names = ("context", "question", "answer", *_present(frame, "title"))
    rows = as_polars(frame, names, advice, whole=False)
    if isinstance(rows.schema["answer"], pl.List):
        rows = rows.explode("answer", empty_as_null=True)
    rows = _as_texts(rows, f"each row needs a context, a question and its answers. {advice}")
    return rows.select(
        text="context",
        question="question",
        answers=pl.concat_list("answer"),
        article="title" if "title" in rows else pl.lit(None, pl.String),
    )


def _present(frame: Any, *names: str) -> list[str]:
    return [name for name in names if is_frame(frame) and name in frame.columns]


def _as_texts(rows: pl.DataFrame, refusal: str) -> pl.DataFrame:
    if any(kind.is_nested() or kind.is_object() for kind in rows.dtypes):
        raise TextFocusError(refusal)
    rows = rows.select(pl.all().cast(pl.String).str.strip_chars())
    if rows.is_empty() or any(rows.null_count().row(0)):
        raise TextFocusError("the frame is empty or has missing values. Drop those rows first.")
    return rows
