"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401
from textfocus.tasks.blocks import IS_CORRECT
