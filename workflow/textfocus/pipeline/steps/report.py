"""The report page."""

from pathlib import Path

from textfocus.core.files import write_text
from textfocus.report.page import render_report


def render_page(record: Path, files: list[Path], output: Path) -> None:
    """`files` are all that the page may read: left-overs of other configs stay out of it."""
    write_text(output, render_report(record, files))
