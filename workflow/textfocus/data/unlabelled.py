from textfocus.data.rows import read_rows

__all__ = ["read_rows"]
