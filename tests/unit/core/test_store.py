import re
import resource

import polars as pl
import pytest

from textfocus import TextFocusError
from textfocus.core import store
from textfocus.core.files import atomic
from textfocus.core.store import Schema
from textfocus.core.tables import read_table, write_table
from textfocus.ranking import schemas

ROWS = pl.DataFrame({"row": [1], "text": ["a"], "label": ["b"], "block": [0]})


def test_rows_and_notes_come_back_from_an_odd_path(tmp_path):
    path = tmp_path / "a [1]*{x}" / "rows.parquet"
    schemas.ROWS.write(ROWS, path, sha256="abc")
    assert schemas.ROWS.read(path).rows() == ROWS.rows()
    assert schemas.ROWS.notes(path) == {"sha256": "abc"}


def test_a_damaged_or_foreign_file_is_named(tmp_path):
    path = tmp_path / "rows.parquet"
    schemas.ROWS.write(ROWS, path)
    with pytest.raises(TextFocusError, match="does not hold scores"):
        schemas.SCORES.read(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TextFocusError, match=re.escape(f"{path} is damaged")):
        schemas.ROWS.read(path)


def test_no_changed_byte_is_read_as_another_value(tmp_path):
    path, rows = tmp_path / "rows.parquet", ROWS.with_columns(text=pl.lit("0" * 64))
    schemas.ROWS.write(rows, path, seed=1)
    content, messages = path.read_bytes(), []
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            assert schemas.ROWS.read(path).rows() == rows.rows()
        except TextFocusError as error:
            messages.append(str(error))
    assert all(message.startswith(f"{path} is damaged") for message in messages)
    assert len(messages) > 0.95 * len(content)


def test_a_file_without_a_checksum_opens(tmp_path):
    header = '{"format_version": 1, "kind": "rows", "notes": {}}'
    ROWS.write_parquet(tmp_path / "rows.parquet", metadata={"textfocus": header})
    assert schemas.ROWS.read(tmp_path / "rows.parquet").rows() == ROWS.rows()


def test_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FORMAT_VERSION", 99)
    schemas.ROWS.write(ROWS, tmp_path / "rows.parquet")
    with pytest.raises(TextFocusError, match=r"format 99.*Upgrade"):
        schemas.ROWS.read(tmp_path / "rows.parquet")


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")

    def fail_half_way():
        with atomic(path) as file:
            file.write(b"new")
            raise OSError(28, "No space left on device")

    with pytest.raises(TextFocusError, match=r"table\.csv: No space left"):
        fail_half_way()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_parquet_file_that_finds_no_room_is_named(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(TextFocusError, match=r"cannot write .*rows\.parquet"):
            schemas.ROWS.write(ROWS, tmp_path / "rows.parquet")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_tables_hold_no_live_formulas_and_names_stay_text(tmp_path):
    table = pl.DataFrame({"task": ["007", "1"], "model": ["=1+1", " @x"], "mean": [-0.5, 1.0]})
    write_table(table, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").rows() == [("007", "'=1+1", -0.5), ("1", "' @x", 1.0)]


@pytest.mark.parametrize(("is_open", "kept"), [(False, ["a"]), (True, ["a", "b"])])
def test_only_an_open_schema_keeps_other_columns(tmp_path, is_open, kept):
    schema = Schema("things", {"a": pl.Int8}, is_open=is_open)
    schema.write(pl.DataFrame({"b": ["x"], "a": [1]}), tmp_path / "a.parquet")
    assert schema.read(tmp_path / "a.parquet").columns == kept
