"""Keep a user's function that fails on some texts from stopping the audit of the others."""

from functools import partial
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.models.base import Model
from textfocus.models.function import FunctionModel, ScoreFunction


def guard(model: Model) -> Model:
    """The same model, changed so that whatever its function raises is a TextFocusError."""
    if isinstance(model, FunctionModel):
        model.functions = {key: partial(_call, one) for key, one in model.functions.items()}
    return model


def _call(function: ScoreFunction, texts: list[Any]) -> Any:
    try:
        return function(texts)
    except TextFocusError:
        raise
    except Exception as error:
        raise TextFocusError(f"the model's function raised {error!r:.200}.") from error
