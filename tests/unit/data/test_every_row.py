import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus.data.every_row import read_every_row
from textfocus.data.options import ReadOptions


def read(tmp_path, content, name="rows.csv", *arguments):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return read_every_row(tmp_path / name, *arguments).rows.rows()


def test_rows_that_a_ranking_drops_keep_their_place(tmp_path):
    content = "text,label\nso good,Pos\n,NEG\nso good,neg\n\nunrated,\n"
    content += "odd,unsup\ntext,label\nso bad,neg\n\n"
    assert read(tmp_path, content, "rows.csv", ReadOptions(unlabelled="unsup")) == [
        (1, "so good", "pos", None),
        (2, "", "neg", "no text"),
        (3, "so good", "neg", None),
        (4, "", None, "empty row"),
        (5, "unrated", None, None),
        (6, "odd", None, None),
        (7, "text", "label", "repeated header"),
        (8, "so bad", "neg", None),
    ]


def test_blank_lines_that_end_json_lines_are_no_rows(tmp_path):
    rows = read(tmp_path, '{"text": "a b"}\n{"text": "c d"}\n{"text": ""}\n\n\n', "rows.jsonl")
    assert [row[:2] for row in rows] == [(1, "a b"), (2, "c d"), (3, "")]


@pytest.mark.parametrize("ignore_labels", [False, True])
def test_a_pair_needs_its_second_text_with_or_without_a_label(tmp_path, ignore_labels):
    content = "text,other,label\na b,c d,x\na b,,y\ne f,,\n"
    rows = read(tmp_path, content, "rows.csv", None, "other", ignore_labels)
    assert [row[-1] for row in rows] == [None, "no second text", "no second text"]
    assert [row[-2] for row in rows] == ([None] * 3 if ignore_labels else ["x", "y", None])


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "a b", 'c, "d"', "e\nf"]), st.sampled_from([None, "x", "y"]))
    )
)
def test_any_rows_come_back_in_order(tmp_path_factory, writer, rows):
    rows, path = [("g h", "x"), *rows, ("i j", "y")], tmp_path_factory.mktemp("rows") / "file"
    getattr(pl.DataFrame(rows, schema=["text", "label"], orient="row"), writer)(path)
    found = read_every_row(path).rows
    assert found.select("text", "label").rows() == rows
    assert found["error"].is_null().to_list() == [bool(text) for text, _ in rows]
