"""What a user can say about a data file, where its content leaves a doubt."""

from typing import Annotated, Any, Literal, NamedTuple, Self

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


class WantedColumn(NamedTuple):
    """A column that a caller needs, and how to find it."""

    names: tuple[str, ...]  # names, or positions from 1. The first that the file has is taken
    is_required: bool = True
    may_nest: bool = False  # whether a list or an object is returned as JSON, and not refused


class TableRequest(ReadOptions):
    """The user's options for a file, together with the columns that the caller needs from it."""

    labels: Literal["needed", "optional", "ignored"] = "needed"
    others: dict[str, WantedColumn] = {}  # by role, which is the column's name in the result
    keep_columns: bool = False  # whether the columns that have no role are returned too

    @classmethod
    def of(cls, options: ReadOptions | None, **needs: Any) -> Self:
        given = options.model_dump(include=set(ReadOptions.model_fields)) if options else {}
        return cls(**given, **needs)

    @property
    def needs_labels(self) -> bool:
        return self.labels == "needed"

    def wanted_columns(self) -> list[tuple[str, WantedColumn]]:
        """Return the role of each column that is found by its name, and not by its values."""
        texts = self.text_column if isinstance(self.text_column, list) else [self.text_column]
        given = [*(("text", name) for name in texts), ("label", self.label_column)]
        chosen = [(role, WantedColumn((name,))) for role, name in given if name is not None]
        return chosen + [other for other in self.others.items() if other[0] not in dict(chosen)]


def flag(key: str) -> str:
    """Return the command-line spelling of a config key."""
    return "--" + key.replace("_", "-")


def setting(key: str, value: str) -> str:
    """Name both ways to give an option, for the remedy in an error message."""
    return f"{flag(key)} {value} (config key {key})"


ENCODING_REMEDY = f"save it as UTF-8, or pass {setting('encoding', 'NAME')}"
