"""Data files as people save them, read into texts, labels and any other named columns."""

from textfocus.data.files.formats import read_table
from textfocus.data.files.table import Table

__all__ = ["Table", "read_table"]
