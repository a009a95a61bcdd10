"""Excel workbooks (xlsx)."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice

import python_calamine as calamine

from textfocus.core.errors import TextFocusError
from textfocus.data.files.columns import SAMPLE_ROWS, position_of
from textfocus.data.files.grid import read_grid
from textfocus.data.files.header import filled_cells
from textfocus.data.files.table import Table, check_limit
from textfocus.data.labels import listed
from textfocus.data.options import TableRequest, setting

# The addresses of cells that have a value: one with only a style closes its own tag.
_COLUMN_AFTER_Z = re.compile(rb' r="([A-Z]{2,3})[0-9]+"[^>/]*>')
_ROW_NUMBER = re.compile(rb' r="[A-Z]+([0-9]{1,10})"[^>/]*>')


def read_workbook(content: bytes, request: TableRequest) -> Table:
    """Read the sheet that the request names, or else the only one that holds a table."""
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
        sheet = _choose_sheet(calamine.load_workbook(io.BytesIO(content)), request.sheet)
    except (zipfile.BadZipFile, calamine.CalamineError, RuntimeError) as error:
        raise TextFocusError(f"the workbook is damaged ({error}). Save it again.") from None
    return read_grid(_rows(sheet), request, {"format": "xlsx", "sheet": sheet.name})


def _check_size(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise TextFocusError("it is a zip archive, not a workbook. Unpack it, or save it as xlsx.")
    check_limit("bytes", sum(file.file_size for file in archive.filelist), "its uncompressed size")
    # calamine allocates a sheet's whole rectangle, so one far-off cell could exhaust the memory.
    for xml in (archive.read(name) for name in archive.namelist() if "/worksheets/" in name):
        if width := max(map(_column_number, set(_COLUMN_AFTER_Z.findall(xml))), default=0):
            height = max(int(match[1]) for match in _ROW_NUMBER.finditer(xml))
            sheet = f"a sheet of {height:,} rows by {width:,} columns"
            check_limit("cells", height * width, sheet, "Delete stray cells, or save it as CSV.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _choose_sheet(book: calamine.CalamineWorkbook, given: str | None) -> calamine.CalamineSheet:
    sheets = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if given is not None:
        found = [book.get_sheet_by_name(titles[place]) for place in position_of(given, titles)]
        cause = f"{given!r} does not name one sheet"
    else:
        visible = [one.name for one in sheets if one.visible == calamine.SheetVisibleEnum.Visible]
        tables = filter(_holds_a_table, map(book.get_sheet_by_name, visible))
        found = list(islice(tables, 2)) or list(map(book.get_sheet_by_name, visible[:1]))
        cause = "several sheets could hold the data"
    if len(found) != 1:
        raise TextFocusError(f"{cause}. Sheets: {listed(titles)}. Pass {setting('sheet', 'NAME')}.")
    return found[0]


def _holds_a_table(sheet: calamine.CalamineSheet) -> bool:
    return sum(filled_cells(row) > 1 for row in islice(_rows(sheet), SAMPLE_ROWS)) > 1


def _rows(sheet: calamine.CalamineSheet) -> Iterator[list[str]]:
    # calamine leaves out empty columns on the left, and gives every number as a float.
    for row in sheet.iter_rows() if sheet.start else ():
        cells = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row]
        yield [""] * sheet.start[1] + cells  # type: ignore[index]
