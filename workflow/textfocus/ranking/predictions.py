"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401
from textfocus.tasks.classification.predictions import classify
