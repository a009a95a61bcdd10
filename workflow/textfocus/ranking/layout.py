"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401
from textfocus.tasks.layout import Layout
