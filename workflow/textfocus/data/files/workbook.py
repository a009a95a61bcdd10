"""Excel workbooks (xlsx)."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.columns import SAMPLE_ROWS, position_of
from textfocus.data.files.grid import read_grid
from textfocus.data.files.header import filled_cells
from textfocus.data.files.rows import LabelledFile
from textfocus.data.files.source import Source
from textfocus.data.labels import listed
from textfocus.data.options import ReadOptions, setting

# The addresses of cells that have a value: one with only a style closes its own tag.
_COLUMN_AFTER_Z = re.compile(rb' r="([A-Z]{2,3})[0-9]+"[^>/]*>')
_ROW_NUMBER = re.compile(rb' r="[A-Z]+([0-9]{1,10})"[^>/]*>')
_BLOCK_BYTES = 2**20
_LONGEST_TAG = 256


def read_workbook(source: Source, options: ReadOptions) -> LabelledFile:
    with source.open() as stream:
        content = stream.read()
    try:
        _check_archive(content)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), options)
    except (zipfile.BadZipFile, CalamineError, RuntimeError) as error:
        raise TextFocusError(f"the workbook is damaged ({error}). Save it again.") from None
    return read_grid(_rows(sheet), options, {"format": "xlsx", "sheet": sheet.name})


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise TextFocusError(
                "it is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx."
            )
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                _check_area(archive, name)


def _check_area(archive: zipfile.ZipFile, name: str) -> None:
    """calamine allocates the whole rectangle, so one far-off cell could exhaust the memory."""
    width = max(map(_column_number, set(_find_all(_COLUMN_AFTER_Z, archive, name))), default=0)
    if width:
        height = max(map(int, _find_all(_ROW_NUMBER, archive, name)), default=0)
        limits.check_cells(height, width)


def _find_all(pattern: re.Pattern[bytes], archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as member:
        overlap = b""
        while block := member.read(_BLOCK_BYTES):
            yield from pattern.findall(overlap + block)
            overlap = block[-_LONGEST_TAG:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions) -> CalamineSheet:
    entries = [entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    titles = [entry.name for entry in entries]
    if options.sheet is not None:
        named = [titles[position] for position in position_of(options.sheet, titles)]
        found = [workbook.get_sheet_by_name(title) for title in named]
        cause = f"{options.sheet!r} does not name one sheet"
    else:
        visible = [entry.name for entry in entries if entry.visible == SheetVisibleEnum.Visible]
        tables = filter(_holds_a_table, map(workbook.get_sheet_by_name, visible))
        found = list(islice(tables, 2)) or list(map(workbook.get_sheet_by_name, visible[:1]))
        cause = "several sheets could hold the data"
    if len(found) != 1:
        raise TextFocusError(f"{cause}. Sheets: {listed(titles)}. Pass {setting('sheet', 'NAME')}.")
    return found[0]


def _holds_a_table(sheet: CalamineSheet) -> bool:
    return sum(filled_cells(row) > 1 for row in islice(_rows(sheet), SAMPLE_ROWS)) > 1


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.start is None:
        return
    # calamine leaves out empty columns on the left, but positions count from column A.
    margin = [""] * sheet.start[1]
    for row in sheet.iter_rows():
        yield [*margin, *map(_cell, row)]


def _cell(value: object) -> str:
    """A workbook stores every number as a float."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
