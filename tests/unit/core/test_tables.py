import csv

import polars as pl

from textfocus.core.tables import write_table


def test_formulas_are_quoted_in_cells_and_headings_but_numbers_are_not(tmp_path):
    cells = ["-3", "+1.5e-3", "-3+A1", "=1", " @a", "fine", None]
    write_table(pl.DataFrame({"=sum": cells, "b": cells[::-1]}), tmp_path / "table.csv")
    heading, *rows = csv.reader((tmp_path / "table.csv").read_text().splitlines())
    assert heading == ["'=sum", "b", "format_version"]
    expected = ["-3", "+1.5e-3", "'-3+A1", "'=1", "' @a", "fine", ""]
    assert [row[:2] for row in rows] == list(map(list, zip(expected, expected[::-1], strict=True)))
