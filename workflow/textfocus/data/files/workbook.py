"""Excel workbooks (xlsx)."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

from textfocus.data.files import limits
from textfocus.data.files.columns import SAMPLE_ROWS, position_of
from textfocus.data.files.grid import read_grid
from textfocus.data.files.header import filled_cells
from textfocus.data.files.rows import LabelledFile
from textfocus.data.files.source import Source
from textfocus.data.labels import listed
from textfocus.data.options import ReadOptions, setting
from textfocus.errors import TextFocusError

_DAMAGE = (zipfile.BadZipFile, ParseError, LookupError, RuntimeError, TypeError, ValueError)
_CONTROL_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_workbook(source: Source, options: ReadOptions) -> LabelledFile:
    with source.open() as stream, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            return _read(io.BytesIO(stream.read()) if source.gzipped else stream, options)
        except TextFocusError:
            raise
        except _DAMAGE as error:
            raise TextFocusError(f"the workbook is damaged ({error}). Save it again.") from None


def _read(stream: BinaryIO, options: ReadOptions) -> LabelledFile:
    import openpyxl  # Slow to import, and most files are not workbooks.

    _check_archive(stream)
    workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    sheet = _choose_sheet(workbook.worksheets, options)
    return read_grid(_rows(sheet), options, {"format": "xlsx", "sheet": sheet.title})


def _check_archive(stream: BinaryIO) -> None:
    with zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise TextFocusError(
                "it is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx."
            )
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))


def _choose_sheet(sheets: list[Any], options: ReadOptions) -> Any:
    titles = [sheet.title for sheet in sheets]
    if options.sheet is not None:
        found = [sheets[position] for position in position_of(options.sheet, titles)]
        cause = f"{options.sheet!r} does not name one sheet"
    else:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        found = [sheet for sheet in visible if _holds_a_table(sheet)] or visible[:1]
        cause = "several sheets could hold the data"
    if len(found) != 1:
        raise TextFocusError(f"{cause}. Sheets: {listed(titles)}. Pass {setting('sheet', 'NAME')}.")
    return found[0]


def _holds_a_table(sheet: Any) -> bool:
    return sum(filled_cells(row) > 1 for row in islice(_rows(sheet), SAMPLE_ROWS)) > 1


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some writers record too small a range, which would hide rows.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else _unescaped(str(value)) for value in row]


def _unescaped(cell: str) -> str:
    """Excel writes a carriage return as _x000D_, and openpyxl leaves it so."""
    return _CONTROL_ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell)
