"""These names have moved to `core.tables`."""

from textfocus.core.tables import read_table, table_of, write_table

__all__ = ["read_table", "table_of", "write_table"]
