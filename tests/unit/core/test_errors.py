import sys
import traceback

import pytest

from textfocus.core.errors import TextFocusError, UserCodeError, storable_traceback, user_code


def call_server():
    raise ConnectionError("no answer from /v1?key=sk-FAKE")


def give_up():
    sys.exit("wrong key sk-FAKE")


@pytest.mark.parametrize(
    ("function", "kind"), [(call_server, "ConnectionError"), (give_up, "SystemExit")]
)
def test_a_users_exception_is_shown_in_full_and_stored_without_its_text(function, kind):
    with pytest.raises(UserCodeError) as caught, user_code("outer"), user_code("your function"):
        function()
    error = caught.value
    assert str(error).startswith(f"your function raised {kind} in ")
    assert "sk-FAKE" in "".join(traceback.format_exception(error))
    stored = f"{error} {error!r} {storable_traceback(error)}"
    assert f"{function.__name__} (test_errors.py, line " in stored
    assert "sk-FAKE" not in stored
    assert "/" not in stored


def test_a_refusal_passes_through_and_a_failure_is_no_refusal():
    with pytest.raises(TextFocusError, match="too long"), user_code("your method"):
        raise TextFocusError("too long")
    assert not issubclass(UserCodeError, TextFocusError)
