"""Labelled files as people save them, read into texts and labels."""

from textfocus.data.files.formats import read_labelled
from textfocus.data.files.rows import LabelledFile

__all__ = ["LabelledFile", "read_labelled"]
