from functools import partial

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus.core.errors import TextFocusError
from textfocus.data.options import ReadOptions
from textfocus.data.rows import read_every_row, read_rows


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


OTHERS = {
    "line": ["7", "8", "9"],
    "text": ["so good", "", "so bad"],
    "^group.*$": ["a, b", "", "007"],
    "label": ["pos", "neg", ""],
}


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson", "write_json"])
@pytest.mark.parametrize("ignore_labels", [False, True])
def test_the_other_columns_come_back_as_text_in_every_row(tmp_path, writer, ignore_labels):
    getattr(pl.DataFrame(OTHERS), writer)(tmp_path / "file")
    plain = read_every_row(tmp_path / "file", ignore_labels=ignore_labels).rows
    found = read_every_row(tmp_path / "file", ignore_labels=ignore_labels, keep_columns=True).rows
    names = ["line", "^group.*$", *["label"] * ignore_labels]
    rows = [{name: OTHERS[name][row] for name in names} for row in range(3)]
    assert found["other_columns"].to_list() == rows
    assert found.drop("other_columns").equals(plain)


@pytest.mark.parametrize("writer", ["write_parquet", "write_ndjson"])
def test_other_columns_of_lists_and_objects_come_as_json(tmp_path, writer):
    columns = {"text": ["a b", "c d"], "ids": [[1, 2], None], "by": [{"who": "Zoë"}] * 2}
    getattr(pl.DataFrame(columns), writer)(tmp_path / "file")
    found = read_every_row(tmp_path / "file", keep_columns=True).rows["other_columns"]
    assert found.struct.unnest().rows() == [("[1, 2]", '{"who": "Zoë"}'), ("", '{"who": "Zoë"}')]


def test_other_columns_get_distinct_names_and_a_margin_is_none(tmp_path):
    (tmp_path / "a.csv").write_text(",text,note,note,label,\n0,so good,a,b,pos,\n")
    found = read_every_row(tmp_path / "a.csv", keep_columns=True).rows["other_columns"]
    assert found.to_list() == [{"column 1": "0", "note": "a", "note 4": "b"}]


def test_ignored_labels_need_not_be_told_apart(tmp_path):
    (tmp_path / "a.csv").write_text("text,topic,sentiment\nso good,film,pos\n")
    assert read_rows(tmp_path / "a.csv", ignore_labels=True).rows.rows() == [(1, "so good")]


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_a_frame_is_read_as_its_file_is(tmp_path, convert):
    frame = pl.DataFrame({"Review": ["so good", None, "so bad"], "y": [1.0, 0.0, None], "n": 7})
    frame.write_csv(tmp_path / "a.csv")
    read = partial(read_every_row, options=ReadOptions(label_column="y"), keep_columns=True)
    assert read(convert(frame)).rows.rows() == read(tmp_path / "a.csv").rows.rows()
    with pytest.raises(TextFocusError, match="cannot read the frame: no column is called 'y'"):
        read(convert(frame.drop("y")))
