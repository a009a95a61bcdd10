"""The errors of textfocus: mistakes that a user can correct, and failures of their code."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class TextFocusError(ValueError):
    """Names the cause and the remedy in one line. Commands print it without a traceback."""


class RunError(TextFocusError):
    """A cause that no single method is to blame for, such as a full disk. A run must stop."""


class UserCodeError(RuntimeError):
    """A user's function or method raised an exception, which is this error's `__cause__`.

    That exception's text may hold a secret, such as a URL with its key. This error's message
    names only its type and place, so it is safe to store, and a traceback on the terminal shows
    both. It is no `TextFocusError`, so that code which skips a refused row cannot skip an outage.
    """


class ModelCodeError(UserCodeError):
    """The code that failed is the model's, so no method is to blame, and a run must stop."""


@contextmanager
def user_code(what: str, hint: str = "", *, of_model: bool = False) -> Iterator[None]:
    """Turn an exception in the block into a `UserCodeError`. Put every call of a user's code in it.

    `what` names the code, as in "the model's function", and `hint` is a sentence for the end of
    the message. The errors of textfocus itself pass through unchanged.
    """
    try:
        yield
    except (TextFocusError, UserCodeError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        library = Path(__file__).parents[1]
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(library)]
        place = f" in {_place(theirs[0])}" if theirs else ""
        message = f"{what} raised {type(error).__name__}{place}. {hint}"
        raise (ModelCodeError if of_model else UserCodeError)(message.strip()) from error


def storable_traceback(error: BaseException) -> str:
    """Return the places and types of an exception and its causes, for a log that is kept.

    It leaves out their messages, their lines of source and their folders, which may all be private.
    """
    cause = error.__cause__ or error.__context__
    places = [f"  {_place(frame)}\n" for frame in traceback.extract_tb(error.__traceback__)]
    earlier = storable_traceback(cause) if cause else ""
    return "".join([earlier, "Traceback:\n", *places, f"{type(error).__name__}\n"])


def _place(frame: traceback.FrameSummary) -> str:
    return f"{frame.name} ({Path(frame.filename).name}, line {frame.lineno})"


def unknown(kind: str, name: object, valid: Iterable[str]) -> TextFocusError:
    """An error for a name that does not exist, with one that does if it is spelt alike."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    message = f"unknown {kind} {name!r}."
    for nearest in get_close_matches(str(name).lower(), by_lower_case, n=1):
        message += f" Did you mean {by_lower_case[nearest]!r}?"
    return TextFocusError(f"{message} Valid: {', '.join(by_lower_case.values()) or 'none'}.")
