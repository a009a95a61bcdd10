import pytest

from textfocus.core.errors import TextFocusError

ROWS = [("a fine film", "1"), ("a dull plot", "0")] * 2


def _table(header, pattern, rows=ROWS):
    lines = [pattern.format(n=n, text=text, label=label) for n, (text, label) in enumerate(rows)]
    return "\n".join([header, *lines] if header else lines)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        (",text,label", "{n},{text},{label}"),
        ("label,title,content", "{label},the title,{text}"),
        ("text,label_text,label", "{text},name,{label}"),
        ("id,Kritik,Urteil", "{n},{text},{label}"),
        (",kind,case_id,test_case,label_gold", "{n},praise,1{n},{text},{label}"),
        (",Kritik,Urteil", "{n},{text},{label}"),
        ("0,1", "{text},{label}"),
        ("Reviews, May 2024\ntext,label", "{text},{label}"),
        ("text,label,note", "{text},{label}"),
        ("text,label", "{text},{label},,"),
        ("", "{label},{text}"),
    ],
)
def test_columns_are_found(read, header, pattern):
    assert read(_table(header, pattern)).rows.rows() == ROWS


@pytest.mark.parametrize(
    ("header", "pattern", "options"),
    [
        ("premise,hypothesis,label", "some words,{text},{label}", {"text_column": "Hypothesis"}),
        ("text,text,label", "some words,{text},{label}", {"text_column": "2"}),
        ("comment,answer,label", ",{text},{label}", {"text_column": "answer"}),
        ("text,topic,sentiment", "{text},film,{label}", {"label_column": "sentiment"}),
        ("text,rater a,rater b", "{text},{label},1", {"label_column": "rater_a"}),
    ],
)
def test_doubtful_columns_name_the_flag_that_settles_them(read, header, pattern, options):
    (key,) = options
    with pytest.raises(TextFocusError, match=f"--{key.replace('_', '-')} .*config key {key}"):
        read(_table(header, pattern))
    assert read(_table(header, pattern), **options).rows.rows() == ROWS


def test_row_numbers_are_not_labels(read):
    with pytest.raises(TextFocusError, match="no column could hold the labels"):
        read(_table("idx,sentence", "{n},{text}"))


def test_a_missing_column_lists_those_that_exist(read):
    with pytest.raises(TextFocusError, match=r"called 'body'. Columns: 'text', 'label'"):
        read(_table("text,label", "{text},{label}"), text_column="body")


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        (",premise,claim,verdict", "{n},text {n} here,{text} {n},{label}"),
        ("premise,claim,verdict", "text {n} here,{text} {n},yes"),
    ],
)
def test_doubtful_columns_are_listed_by_their_own_names(read, header, pattern):
    with pytest.raises(TextFocusError, match=r"Columns: .*'premise', 'claim', 'verdict'"):
        read(_table(header, pattern))


def test_a_first_row_that_could_be_either(read):
    rows = [("a fine film", "gut"), ("a dull plot", "schlecht")] * 5
    content = _table("Ihre Kritik,Urteil", "{text},{label}", rows)
    with pytest.raises(TextFocusError, match="--header-row 1"):
        read(content)
    assert read(content, header_row=1).rows.rows() == rows
    assert read(content, header_row=0).rows.rows() == [("Ihre Kritik", "urteil"), *rows]


def test_a_first_text_that_is_a_column_name(read):
    rows = [("review", "1"), *ROWS]
    assert read(_table("", "{text},{label}", rows)).rows.rows() == rows
