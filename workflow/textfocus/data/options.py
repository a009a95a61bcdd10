"""What a user can say about a data file, where its content leaves a doubt."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from textfocus.core.errors import TextFocusError

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|"}

_Name = Annotated[str, Field(min_length=1)]


class NoLabelsError(TextFocusError):
    """Labels were needed, and the file seems to have none."""


class ReadOptions(BaseModel):
    """Each field is a config key of a task and a flag. One that is left out is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    text_column: _Name | Annotated[list[_Name], Field(min_length=1)] | None = Field(
        default=None,
        description="Column of the texts: name, or position from 1. Give several to join them.",
    )
    label_column: str | None = Field(
        default=None, min_length=1, description="Column of the labels: name, or position from 1."
    )
    header_row: int | None = Field(
        default=None, ge=0, description="Row of the column names, from 1; 0 if there is none."
    )
    delimiter: str | None = Field(
        default=None, description="Between fields: tab, semicolon, comma, pipe or one character."
    )
    quotes: Literal["csv", "text"] | None = Field(
        default=None, description="Whether double quotes enclose fields (csv) or are text (text)."
    )
    encoding: str | None = Field(
        default=None, description="Character encoding, such as utf-8, cp1251 or shift_jis."
    )
    sheet: str | None = Field(
        default=None, min_length=1, description="Sheet of a workbook: name, or position from 1."
    )
    unlabelled: str | None = Field(
        default=None, description="Label that marks the rows to leave out, such as -1 or unsup."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        character = {**DELIMITERS, r"\t": "\t"}.get(value.lower(), value)
        if len(character) != 1 or character in '"\r\n':
            raise ValueError(f"use {', '.join(DELIMITERS)} or one character other than a quote")
        return character

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode("utf-8" if value is None else value)
        except (LookupError, ValueError):
            raise ValueError("use an encoding's name, such as utf-8 or cp1252") from None
        return value


class Request(ReadOptions):
    """The user's options, with the columns that the caller needs."""

    needs_labels: bool = True
    others: dict[str, str] = {}  # each further column's role, with its name or position

    @classmethod
    def of(
        cls, options: ReadOptions | None, needs_labels: bool, others: Mapping[str, str] | None
    ) -> Self:
        given = options.model_dump(include=set(ReadOptions.model_fields)) if options else {}
        return cls(**given, needs_labels=needs_labels, others=dict(others or {}))

    def given_columns(self) -> list[tuple[str, str]]:
        """The role and the name of each column that is not to be detected."""
        texts = self.text_column if isinstance(self.text_column, list) else [self.text_column]
        given = [*(("text", name) for name in texts), ("label", self.label_column)]
        return [(role, name) for role, name in [*given, *self.others.items()] if name is not None]


def flag(key: str) -> str:
    """The command-line spelling of a config key."""
    return "--" + key.replace("_", "-")


def setting(key: str, value: str) -> str:
    """Both ways to give an option, for the remedy in an error message."""
    return f"{flag(key)} {value} (config key {key})"


ENCODING_REMEDY = f"save it as UTF-8, or pass {setting('encoding', 'NAME')}"
