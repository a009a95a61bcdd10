import pytest

from parser_f1 import bracket_f1
from textfocus.parsing import load_parser
from textfocus.parsing.bracketed import read_trees


def test_f1_of_a_worked_example(tmp_path):
    """Only "a b" is shared. Punctuation, single words and repeated spans do not count."""
    (tmp_path / "reference").write_text("(S (P (P a b)) (, ,) (P (P (X c)) (P d e)) (. .))")
    (tmp_path / "found").write_text("(S (P a b ,) (P c d) e .)")
    parser, treebank = load_parser(tmp_path / "found"), read_trees(tmp_path / "reference")
    assert bracket_f1(parser, treebank) == pytest.approx(100 * 2 / (3 + 2))
    assert bracket_f1(parser, treebank, whole=True) == pytest.approx(100 * 4 / (4 + 3))
