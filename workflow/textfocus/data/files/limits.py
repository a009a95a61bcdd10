"""How much is read. Each limit lies well above real use."""

from textfocus.core.errors import TextFocusError

MAX_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_SHEET_CELLS = 50_000_000

_TAKE_A_SAMPLE = "Save a sample of the rows; a few thousand are enough."


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise TextFocusError(
            f"it is over the limit of {MAX_BYTES:,} bytes, uncompressed. {_TAKE_A_SAMPLE}"
        )


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise TextFocusError(f"it is over the limit of {MAX_ROWS:,} rows. {_TAKE_A_SAMPLE}")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise TextFocusError(
            f"a sheet spans {rows:,} rows by {columns:,} columns, over the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells and unused columns, or save it as CSV."
        )


def text_too_long(place: str) -> TextFocusError:
    return TextFocusError(
        f"{place} is over the limit of {MAX_TEXT_CHARACTERS:,} characters for a text. "
        "Shorten or remove it."
    )
