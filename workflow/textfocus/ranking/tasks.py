"""Moved. To be deleted once its users have followed."""

# ruff: noqa: F401, I001
from textfocus.tasks.model_files import (
    Hardware,
    files_of_model,
    is_own_model,
    prompt_of,
    read_model_file,
)
from textfocus.tasks.settings import DataSource, Design, Training, TaskSettings

Task = TaskSettings
Kind = str
