import argparse
import json
import os
import subprocess
import sys

import pytest

from textfocus.cli import inspect
from textfocus.core.errors import TextFocusError
from textfocus.data.options import ReadOptions


def _parse(*arguments):
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    return parser.parse_args(map(str, arguments))


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("text;label\n\x1b[2Jfine\u202e;pos\n;neg\ndull é;neg\n", encoding="utf-8")
    return path


def test_summary_tells_how_the_file_was_read(path, capsys):
    inspect.run(_parse(path))
    assert {
        "delimiter: semicolon",
        "text column: text",
        "rows: 2",
        "dropped, no text: 1",
        "  neg: 1",
        r"  [pos] \x1b[2Jfine\u202e",
    } <= set(capsys.readouterr().out.splitlines())


def test_jsonl_holds_the_rows_alone(path, capsys):
    inspect.run(_parse(path, "--jsonl"))
    printed = capsys.readouterr()
    assert [json.loads(line) for line in printed.out.splitlines()] == [
        {"text": "\x1b[2Jfine\u202e", "label": "pos"},
        {"text": "dull é", "label": "neg"},
    ]
    assert printed.out.isascii()
    assert printed.err == "dropped, no text: 1\n"


def test_flags_become_options():
    args = _parse("f", "--text-column", "2", "--header-row", "0", "--delimiter", r"\t")
    assert inspect.read_options(args) == ReadOptions(text_column=2, header_row=0, delimiter="tab")


def test_repeated_text_columns_are_joined(tmp_path, capsys):
    path = tmp_path / "news.csv"
    path.write_text("1,Rain,It is wet.\n0,Sun,It is dry.\n1,Snow,It is cold.\n")
    inspect.run(_parse(path, "--text-column", "2", "--text-column", "3", "--jsonl"))
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert first == {"text": "Rain It is wet.", "label": "1"}


@pytest.mark.parametrize(("flags", "stream"), [([], "out"), (["--jsonl"], "err")])
def test_a_detected_encoding_is_named(path, capsys, flags, stream):
    path.write_bytes("text;label\nОчень хороший фильм;pos\n".encode("cp1251"))
    inspect.run(_parse(path, *flags))
    printed = getattr(capsys.readouterr(), stream)
    assert "Read as windows-1251, as in 'Очень хороший" in printed
    assert "--encoding" in printed


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--delimiter", "ab"), ("--encoding", "hex"), ("--header-row", "x"), ("--quotes", "no")],
)
def test_a_bad_value_names_its_flag(flag, value):
    with pytest.raises(TextFocusError, match=f"^{flag} cannot be '{value}'"):
        inspect.read_options(_parse("f", flag, value))


def test_flags_load_without_polars():
    code = "import sys, textfocus.cli.inspect; sys.exit('polars' in sys.modules)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
