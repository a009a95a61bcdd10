"""From the arguments of `explain` to explanations, with the defaults that fit the model."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

from textfocus.core.errors import TextFocusError
from textfocus.explanations.answers import read_queries, trace_answers
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.request import make_request, read_input, read_inputs
from textfocus.explanations.run import explain_inputs
from textfocus.methods.registry import DEFAULTS_FOR_ANSWERS
from textfocus.methods.stream import OwnMethod
from textfocus.models.base import Model

if TYPE_CHECKING:
    from textfocus.models.generative.answer_model import AnsweringModel

Explain = Callable[[Model], Iterator[Explanation]]


def prepare_explaining(
    inputs: Any,
    method: str | OwnMethod | None,
    question: Any = None,
    answer: Any = None,
    *,
    unit: str | None = None,
    **settings: Any,
) -> Explain:
    """Checks all that needs no model, since loading one takes a while."""
    if question is not None:
        return _prepare_tracing(inputs, method, question, answer, unit, **settings)
    if answer is not None:
        raise TextFocusError("an answer is traced under its question. Give the question too.")
    texts = [read_input(inputs)] if isinstance(inputs, str | tuple) else read_inputs(inputs)
    settings["unit"] = unit or "word"
    request = make_request(method, **settings) if method else None

    def explain(model: Model) -> Iterator[Explanation]:
        usual = "deeplift_full" if "gradients" in model.offers else "lime"
        return explain_inputs(model, texts, request or make_request(usual, **settings))

    return explain


def _prepare_tracing(
    contexts: Any,
    method: str | OwnMethod | None,
    question: Any,
    answer: Any,
    unit: str | None,
    max_answer_tokens: int | str = 128,
    **settings: Any,
) -> Explain:
    if not str(max_answer_tokens).isdecimal() or not int(max_answer_tokens):
        raise TextFocusError(
            f"give `max_answer_tokens` as a number from 1, not {max_answer_tokens!r}."
        )
    queries = read_queries(contexts, question, answer)
    unit = unit or ("passage" if any(query.passages[1:] for query in queries) else "sentence")
    request = make_request(method or DEFAULTS_FOR_ANSWERS[0], unit=unit, **settings)

    def trace(model: Model) -> Iterator[Explanation]:
        if model.head != "generative":
            raise TextFocusError(
                "a question is for a model that writes text, and this one classifies. Leave it "
                "out, or give the two texts as a pair."
            )
        answering = cast("AnsweringModel", model)
        return trace_answers(answering, queries, request, int(max_answer_tokens))

    return trace
