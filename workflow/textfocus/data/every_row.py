from textfocus.data.rows import read_every_row

__all__ = ["read_every_row"]
