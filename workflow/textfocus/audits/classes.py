"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401
from textfocus.tasks.classes import Classes, Decision, Side, classes_of
