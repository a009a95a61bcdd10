import csv
import io
import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus.core.errors import TextFocusError

ROWS = [
    ("A charming, moving film", "pos"),
    ('He said "never"; so do I', "neg"),
    ("Déjà vu, it’s slow", "neg"),
    ("NA", "pos"),
    ("null", "neg"),
    ("two\nlines [SEP] <s>", "pos"),
]
HEADER = [("text", "label")]
PLAIN = [("a fine film", "pos"), ("a dull plot", "neg"), ("so good", "pos"), ("so bad", "neg")]


def _written(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def _bare(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("header", [[], HEADER, [(" Review Text ", "SENTIMENT")]])
@pytest.mark.parametrize("title", ["", "Film reviews\n\n"])
def test_delimiters_headers_and_titles(read, delimiter, header, title):
    found = read(title + _written(header + ROWS, delimiter=delimiter))
    assert found.rows.rows() == ROWS
    assert found.dropped == ({"above the table": 1, "empty row": 1} if title else {})


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, line_end):
    assert read(_written(ROWS).replace("\n", line_end).encode(encoding)).rows.rows() == ROWS


@pytest.mark.parametrize(
    ("good", "bad", "encoding"),
    [
        ("Очень хороший фильм", "Скучный и слишком длинный", "cp1251"),
        ("とても良い映画でした", "退屈で長すぎる", "shift_jis"),
        ("这部电影很好看", "故事太无聊了", "gbk"),
        ("Film był wspaniały", "Szkoda czasu i pieniędzy", "cp1250"),
        ("Skvělý příběh", "Herci působí směšně", "cp1250"),
        ("Müziği çok başarılı", "Sıkıcı bir hikâye", "cp1254"),
        ("Un très beau début", "C’est déjà fini", "cp1252"),
        ("Un très beau début", "C’est déjà fini", "utf-16"),
    ],
)
def test_another_encoding_is_read_and_named_with_its_letters(read, good, bad, encoding):
    rows = [(good, "pos"), (bad, "neg")] * 2
    content = _written(HEADER + rows).encode(encoding)
    found = read(content)
    [notice] = found.notices
    assert found.rows.rows() == rows
    assert re.search(
        f"{found.how['encoding']}, as in '.*({good[-5:]}|{bad[-5:]}).*--encoding", notice
    )
    given = read(content, encoding=encoding)
    assert (given.rows.rows(), given.notices) == (rows, [])


@pytest.mark.parametrize(
    ("text", "encoding"), [("a café", "cp1252"), ("Очень хороший фильм", "cp1251"), ("é", "utf-8")]
)
def test_one_row_decides_the_encoding_after_many_plain_ones(read, text, encoding):
    found = read(_written([*PLAIN * 6000, (text, "pos")]).encode(encoding))
    assert found.rows["text"][-1] == text
    assert len(found.notices) == (encoding != "utf-8")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [(b"a,1\nb\0,0\n", None), ("a,1\nb\xe9,0\n".encode("cp1252"), "utf-8")],
)
def test_bytes_that_are_not_text_are_refused(read, content, encoding):
    with pytest.raises(TextFocusError, match=r"line 2 is not utf-8 text.*--encoding"):
        read(content, encoding=encoding)


def test_mixed_encodings_are_refused(read):
    with pytest.raises(TextFocusError, match=r"line 3 .*--encoding"):
        read("text,label\ncafé,pos\n".encode() + "thé,neg\n".encode("cp1252"))


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "plain"],
        ['"Heat" is long', 'a 5" disk'],
        ['"all in quotes"', 'he said "no"'],
        ['"opens here', 'and a 5" disk'],
    ],
)
def test_stray_quotes_stay_text(read, delimiter, texts):
    rows = [*PLAIN, *((text, "neg") for text in texts), *PLAIN]
    assert read(_bare(HEADER + rows, delimiter)).rows.rows() == rows


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("order", [1, -1])
def test_paired_stray_quotes_do_not_swallow_rows(read, delimiter, order):
    rows = [*PLAIN, ('"opens here', "pos"), *PLAIN, ('closes here"', "neg")]
    content = _bare([row[::order] for row in HEADER + rows], delimiter)
    with pytest.raises(TextFocusError, match="--quotes text"):
        read(content)
    assert read(content, quotes="text").rows.rows() == rows
    assert len(read(content, quotes="csv").rows) == len(PLAIN) + 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
@pytest.mark.parametrize("column", [1, 2])
def test_stray_quotes_swallow_no_rows_whatever_the_columns(read, order, column):
    table = [[str(n), "A title", text, label] for n, (text, label) in enumerate(PLAIN * 2)]
    table[2][column], table[5][column] = '"opens here', 'on a 12"'
    table.insert(0, ["id", "title", "text", "label"])
    content = _bare([[row[place] for place in order] for row in table], ",")
    with pytest.raises(TextFocusError, match="--quotes text"):
        read(content)
    with pytest.raises(TextFocusError, match="--quotes text"):
        read(content.replace("label", "source"), labels="optional")
    assert len(read(content, quotes="text").rows) == 8


TEXTS = ["Slow, but sweet", "Well, no", 'He said "never"; so do I', "Fine"]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(TEXTS),
        "\n".join(["Review", *TEXTS]),
        _written([[text] for text in ["text", *TEXTS]]),
        _written([["id", "text"], *enumerate(TEXTS)]),
        _written([["source", "text"], *(("web", text) for text in TEXTS)], delimiter=";"),
    ],
)
def test_texts_without_labels(read, content):
    found = read(content, labels="optional")
    assert found.rows.to_dict(as_series=False) == {"text": TEXTS}


def test_where_labels_are_optional_a_row_without_one_stays(read):
    content = "Reviews\ntext,label\nfine,1\n,0\nunsure,NA\nnew,\n"
    found = read(content, labels="optional", lines=True)
    assert found.rows.rows() == [(1, "fine", "1"), (3, "unsure", None), (4, "new", None)]
    assert read(_bare(PLAIN, ";"), labels="optional").rows.rows() == PLAIN


def test_a_file_cut_inside_quotes_is_refused(read):
    with pytest.raises(TextFocusError, match=r"line 3 .*--quotes"):
        read('text,label\nfine,pos\n"cut, sho')


def test_space_before_quoted_fields(read):
    found = read('label, text\npos, "fine, really"\nneg, dull\n')
    assert found.rows.rows() == [("fine, really", "pos"), ("dull", "neg")]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_last_delimiter_splits_text_from_label(read, delimiter):
    rows = [(f"slow{delimiter} very slow", "neg"), *PLAIN, (f'I said{delimiter} "no"', "neg")]
    found = read(_bare(rows, delimiter))
    assert found.rows.rows() == rows
    assert found.how["texts with a bare delimiter"].startswith("2,")


def test_a_label_that_first_comes_late_still_ends_a_text(read):
    rows = [("so good", "pos")] * 3000 + [("slow; very slow", "neg"), ("so bad", "neg")]
    assert read(_bare(rows, ";")).rows.rows() == rows


@pytest.mark.parametrize(
    "line", ["half of a text", "fine,pos,a note", "fine,pos,neg", "fine, really,unheard of"]
)
def test_ragged_rows_are_refused(read, line):
    with pytest.raises(TextFocusError, match=r"row 6 has \d field"):
        read(_bare(HEADER + PLAIN, ",") + line + "\n" + _bare(PLAIN, ","))


def test_two_possible_delimiters(read):
    content = "a,so good;x\nb,so bad;y\n" * 10
    with pytest.raises(TextFocusError, match=r"semicolon or comma.*--delimiter"):
        read(content)
    options = {"delimiter": ";", "text_column": 1}
    assert read(content, **options).rows.row(0) == ("a,so good", "x")


def test_excel_delimiter_hint(read):
    assert read("sep=:\n" + _bare(HEADER + PLAIN, ":")).rows.rows() == PLAIN


@pytest.mark.parametrize("text", ["[SEP] a", "[[link]] a", "{name} a", "[1] a", "PAR1 a", "PK a"])
def test_texts_that_begin_like_other_formats(read, text):
    rows = [(text, "pos"), *PLAIN]
    assert read(_bare(rows, ";")).rows.rows() == rows


def test_every_dropped_row_is_counted(read):
    found = read(
        "text,label\nfine,1\n\n,\n ,0\nno label,\nunsure,NA\n\ufefftext,label\nskip,9\n"
        "dull,0.0\nTotal,10\nExported on Monday\n",
        unlabelled="9",
    )
    assert found.rows.rows() == [("fine", "1"), ("dull", "0")]
    assert found.dropped == {
        "empty row": 2,
        "no text": 1,
        "no label": 1,
        "unlabelled (na)": 1,
        "unlabelled (9)": 1,
        "repeated header": 1,
        "totals row": 1,
        "too few fields, at the end": 1,
    }


def test_a_spreadsheets_error_among_numbers_is_no_label(read):
    assert read("text,label\na,1\nb,#DIV/0!\nc,0\n").dropped == {"unlabelled (#div/0!)": 1}


def test_label_spellings_merge_and_none_can_be_a_class(read):
    found = read("text,label\na, Joy\nb,JOY \nc,None\n")
    assert found.rows["label"].to_list() == ["joy", "joy", "none"]


_TEXTS = st.text(st.sampled_from("ab é好,;\t|\"'\\\n"), min_size=1, max_size=12).map(str.strip)


@given(
    rows=st.lists(st.tuples(_TEXTS.filter(bool), st.sampled_from(["pos", "neg"])), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    order=st.sampled_from([1, -1]),
)
def test_what_a_csv_writer_wrote_comes_back(read, rows, delimiter, quoting, encoding, order):
    table = [row[::order] for row in HEADER + rows]
    content = _written(table, delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    assert read(content.encode(encoding)).rows.rows() == rows
