import gzip
import io
import json
import os
import zipfile

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus.core.errors import TextFocusError
from textfocus.data.files import read_table
from textfocus.data.files.table import LIMITS
from textfocus.data.options import ReadOptions, WantedColumn

ROWS = [("a fine\nfilm é", "1"), ("NA", "0"), ("null", "1"), ("007", "0"), ("007", "0")]


def _objects(rows):
    return [{"Text": text, "label": int(label)} for text, label in rows]


def _columns(rows):
    return {"text": [text for text, _ in rows], "label": [float(label) for _, label in rows]}


def _parquet(columns, **keywords):
    stream = io.BytesIO()
    pl.DataFrame(columns).write_parquet(stream, **keywords)
    return stream.getvalue()


def _xlsx(**sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def _json(shape):
    return lambda rows: json.dumps(shape(rows), indent=1).encode()


WRITERS = {
    "csv": lambda rows: pl.DataFrame(_columns(rows)).write_csv().encode(),
    "json lines": lambda rows: "\n".join(map(json.dumps, _objects(rows))).encode(),
    "json lines of lists": lambda rows: "\n".join(
        map(json.dumps, [("text", "label"), *rows])
    ).encode(),
    "json on one line": lambda rows: json.dumps(_objects(rows)).encode(),
    "json objects": _json(_objects),
    "json wrapped": _json(lambda rows: {"version": 1, "data": _objects(rows)}),
    "json by id": _json(lambda rows: dict(enumerate(_objects(rows)))),
    "json columns": _json(_columns),
    "json numbered columns": _json(
        lambda rows: {name: dict(enumerate(cells)) for name, cells in _columns(rows).items()}
    ),
    "json split": _json(lambda rows: {"columns": ["text", "label"], "data": rows}),
    "parquet": lambda rows: _parquet(_columns(rows)),
    "xlsx": lambda rows: _xlsx(data=[("text", "label"), *((t, int(n)) for t, n in rows)]),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_formats_are_told_by_content(read, writer, pack):
    found = read(pack(WRITERS[writer](ROWS)))
    assert found.rows.schema == {"text": pl.String, "label": pl.String}
    assert (found.rows.rows(), found.dropped) == (ROWS, {})


PAIRS = {
    "answer": ["yes", "", "no", "no"],
    "title": ["Rain", "", "", "Sun"],
    "body": ["It is wet, again.", "", "It is cold.", "It is dry."],
}
UNLABELLED = {
    "csv": pl.DataFrame(PAIRS).write_csv(),
    "tsv": pl.DataFrame(PAIRS).write_csv(separator="\t"),
    "json": json.dumps(PAIRS),
    "json lines": pl.DataFrame(PAIRS).write_ndjson(),
    "parquet": _parquet(PAIRS),
    "xlsx": _xlsx(data=[list(PAIRS), *zip(*PAIRS.values(), strict=True)]),
}


@pytest.mark.parametrize("kind", UNLABELLED)
def test_any_named_columns_come_in_the_files_order_without_labels(read, kind):
    asked = {
        "text_column": ["title", "3"],
        "others": {"pair": WantedColumn(("Answer",))},
        "lines": True,
    }
    found = read(UNLABELLED[kind], labels="optional", **asked)
    assert found.rows.columns == ["line", "text", "pair"]
    assert found.rows.rows() == [
        (1, "Rain It is wet, again.", "yes"),
        (3, "It is cold.", "no"),
        (4, "Sun It is dry.", "no"),
    ]
    assert (found.how["text column"], found.dropped) == ("title + body", {"empty row": 1})
    with pytest.raises(TextFocusError, match=r"no column is called 'reply'.*--pair-column"):
        read(
            UNLABELLED[kind],
            labels="optional",
            text_column="body",
            others={"pair": WantedColumn(("reply",))},
        )


_TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).map(str.strip)


@pytest.mark.parametrize("writer", ["csv", "json lines", "json objects", "parquet"])
@settings(max_examples=30)
@given(rows=st.lists(st.tuples(_TEXTS.filter(bool), st.sampled_from("01")), min_size=1))
def test_any_text_comes_back(read, writer, rows):
    assert read(WRITERS[writer](rows)).rows.rows() == rows


@pytest.mark.parametrize("writer", ["json lines", "json objects", "parquet", "xlsx"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_short_is_refused_in_one_line(read, writer, pack):
    with pytest.raises(TextFocusError, match=r"\Acannot read [^\n]*\Z"):
        read(pack(WRITERS[writer](ROWS))[:-9])


@pytest.mark.parametrize("writer", ["csv", "json lines", "json objects", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("limit", "value"), [("rows", 299), ("characters", 999), ("bytes", 100_000)]
)
def test_limits(read, monkeypatch, writer, limit, value):
    content = WRITERS[writer]([("a " * 499 + "zz", "1")] * 300)
    if writer not in ("parquet", "xlsx"):
        content = gzip.compress(content)
    assert len(content) < 100_000
    monkeypatch.setitem(LIMITS, limit, value)
    with pytest.raises(TextFocusError, match=f"over the limit of {value:,} "):
        read(content)


def test_the_limit_counts_rows_not_lines(read, monkeypatch):
    monkeypatch.setitem(LIMITS, "rows", 3)
    assert len(read("text;label\n" + '"a\nb\nc";1\n' * 3).rows) == 3


def test_the_longest_text_is_read(read):
    text = "a" * LIMITS["characters"]
    assert read(f'text,label\n"{text}",1\n').rows.rows() == [(text, "1")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (_xlsx(data=[]), "empty"),
        ("text,label\n", "no row has both"),
        ("one text\nanother text\n", "--delimiter"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "an xls"),
        ("version https://git-lfs", "Git LFS pointer"),
        ('{"text": "a", "label": 1}\n{"text": oops}\n', "line 2, column 10"),
        ('{"text": "a", "label": 1}\n7\n', "row 2 is not an object"),
        ('[{"text": "a", "label": [[1, 2]]}]', "list or an object.*--label-column"),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "'train', 'test'"),
        ('{"text": ["a", "b"], "label": [1]}', "differ in length"),
        (r'[{"text": "half \ud83d", "label": 1}]', "surrogate"),
        ('{"a":' * 100_000, "nested too deeply"),
        (_parquet({"text": ["a"], "label": [[[1, 2]]]}), "list or an object.*--label-column"),
        (_parquet({"text": ["a"], "label": [-1]}), r"unlabelled \(-1\): 1"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "binary",
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(TextFocusError, match=cause):
        read(content)


def test_a_zip_archive_is_not_a_workbook(read):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("data.csv", "text,label\n")
    with pytest.raises(TextFocusError, match="Unpack it"):
        read(stream.getvalue())


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(TextFocusError, match=r"a\\nb: No such file"):
        read_table(tmp_path / "a\nb")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TextFocusError, match="a pipe"):
        read_table(tmp_path / "pipe")


def test_json_keys_and_values_vary_by_row(read):
    found = read(
        '{"text": 1.50, "label": true}\n\n{"LABEL ": false, "Text": "b"}\n'
        '{"text": null, "label": true}\n{"text": "c", "label": NaN}\n{"text": "d"}\n'
    )
    assert found.rows.rows() == [("1.50", "true"), ("b", "false")]
    assert found.dropped == {"empty row": 1, "no text": 1, "no label": 2}


_HUB = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["neg", "pos"]}}}})}


@pytest.mark.parametrize(
    ("labels", "metadata", "kept"),
    [
        ([-1, 0, 1], _HUB, ["0", "1"]),
        ([-1, 0, 1, 2], None, ["-1", "0", "1", "2"]),
        ([-1, 0, 1], None, ["-1", "0", "1"]),
        ([-2, -1, 0, 1, 2], None, ["-2", "-1", "0", "1", "2"]),
        ([float("nan"), None, 1.0], None, ["1"]),
    ],
)
def test_minus_one_is_unlabelled_unless_it_may_be_a_class(read, labels, metadata, kept):
    found = read(_parquet({"text": ["a"] * len(labels), "label": labels}, metadata=metadata))
    assert found.rows["label"].to_list() == kept
    assert sum(found.dropped.values()) == len(labels) - len(kept)


def test_parquet_with_other_kinds_of_column(read):
    count = 12_000
    columns = {
        "tokens": [[1, 2]] * count,
        "image": [b"\xff\xfe"] * count,
        "text": [f"text {number}" for number in range(count)],
        "label": pl.Series(["pos"] * count, dtype=pl.Categorical),
    }
    assert read(_parquet(columns)).rows.rows() == [(text, "pos") for text in columns["text"]]


def test_a_sheet_with_a_title_margin_and_notes_beside_it(read):
    table = [(None, *row) for row in [("Text", "Label"), ("a_x000D_\nb", 1.0), (12, 0)]]
    found = read(_xlsx(notes=[["Read me"]], data=[["Reviews"], [], *table]))
    assert found.rows.rows() == [("a\nb", "1"), ("12", "0")]
    assert (found.how["sheet"], found.how["header"]) == ("data", "row 3")
    options = {"header_row": 3, "text_column": 2, "label_column": 3}
    assert read(_xlsx(data=[[], [], *table]), **options).rows.equals(found.rows)


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(read):
    rows = [("text", "label"), ("a", 1), *[()] * 3100, [None] * 16383 + ["stray"]]
    with pytest.raises(TextFocusError, match="3,103 rows by 16,384 columns"):
        read(_xlsx(data=rows))


def test_several_sheets(read):
    content = _xlsx(train=[("text", "label"), ("a", 1)], test=[("text", "label"), ("b", 0)])
    with pytest.raises(TextFocusError, match=r"'train', 'test'. Pass --sheet"):
        read(content)
    for sheet in ("Test", "2"):
        assert read(content, sheet=sheet).rows.rows() == [("b", "0")]


def test_a_folder_for_each_class(tmp_path):
    files = {
        "Pos/10.txt": "café\r\nau lait\r\n".encode("cp1252"),
        "Pos/2.txt": "first".encode("utf-16"),
        "Pos/.DS_Store": b"\0",
        "Pos/poster.png": b"\0",
        "neg/1234": b"dull",
        "neg/empty.txt": b"",
        "unsup/1.txt": b"unknown",
        "README": b"about",
    }
    for name, content in files.items():
        path = tmp_path / "train" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    found = read_table(tmp_path / "train", ReadOptions(unlabelled="unsup"))
    assert found.rows.rows() == [
        (1, "first", "pos"),
        (2, "café\nau lait", "pos"),
        (3, "dull", "neg"),
    ]
    assert "Read as windows-1252, as in 'café'" in found.notices[1]
    assert found.dropped == {
        "not a text file": 1,
        "file outside the class folders": 1,
        "no text": 1,
        "unlabelled (unsup)": 1,
    }
    with pytest.raises(TextFocusError, match="'train' holds folders"):
        read_table(tmp_path)


def test_a_folders_short_files_share_their_encoding(tmp_path):
    texts = ["It’s fine, really", "A café to avoid", "Costs £20", "Only 5 €"]
    (tmp_path / "pos").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"pos/{number}.txt").write_bytes(text.encode("cp1252"))
    (tmp_path / "pos/9.txt").write_bytes("Très bien".encode())
    found = read_table(tmp_path)
    assert (found.rows["text"].to_list(), len(found.notices)) == ([*texts, "Très bien"], 1)


@pytest.mark.parametrize(
    ("saved", "hub", "count"),
    [
        ("sst2-dev.tsv", "stanfordnlp/sst2/data", 872),
        ("emotion-val.txt", "dair-ai/emotion/split", 2000),
    ],
)
def test_real_files_agree_with_their_parquet(real_data, saved, hub, count):
    text = read_table(real_data / "files" / saved).rows
    parquet = read_table(real_data / "hub" / hub / "validation-00000-of-00001.parquet").rows
    assert len(text) == count
    assert text["text"].to_list() == parquet["text"].to_list()
    assert len(set(zip(text["label"], parquet["label"], strict=True))) == text["label"].n_unique()
