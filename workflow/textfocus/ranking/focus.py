"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401, I001
from typing import Any
from textfocus.ranking.scores import score_attributions
from textfocus.tasks.registry import task_of_notes

CHANCE = 0.5


def chance_of(notes: Any) -> float:
    return task_of_notes(notes).chance(notes)
