"""The error for mistakes that a user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches


class TextFocusError(ValueError):
    """Names the cause and the remedy in one line. Commands print it without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> TextFocusError:
    """An error for a name that does not exist, with the nearest one that does."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    message = f"unknown {kind} {name!r}."
    for nearest in get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0):
        message += f" Did you mean {by_lower_case[nearest]!r}?"
    return TextFocusError(f"{message} Valid: {', '.join(by_lower_case.values()) or 'none'}.")
