import os
import subprocess
import sys

import pytest

from textfocus.core.errors import TextFocusError
from textfocus.parsing import load_parser, parser_kind


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spaCy", "Did you mean 'spacy'"),
        ("", "unknown parser"),
        ("absent/trees.ptb", "no parser's folder or file of bracketed trees at absent"),
    ],
)
def test_an_unknown_parser(name, message):
    with pytest.raises(TextFocusError, match=message):
        load_parser(name)


def test_a_pipeline_passes_a_check_where_it_is_not_installed():
    assert parser_kind("nb_core_news_lg") == "spacy"


@pytest.mark.parametrize("name", ["spacy", "benepar"])
def test_a_missing_library_names_the_command(monkeypatch, name):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(TextFocusError, match=f"pip install {name}"):
        load_parser(name)


def test_bracketed_trees_need_no_heavy_library(tmp_path):
    (tmp_path / "trees.ptb").write_text("(X good)")
    program = (
        "import sys; from textfocus.parsing import load_parser; load_parser('trees.ptb');"
        "print({'torch', 'spacy', 'benepar', 'nltk'} & set(sys.modules))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert output.strip() == b"set()"
