"""Trace a generative model's answers to their contexts, by any method."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.explanations.explanation import AnswerFacts, Explanation, of_answer
from textfocus.explanations.request import Request, read_input, read_inputs
from textfocus.explanations.run import explain_each
from textfocus.models.base import Texts
from textfocus.text.tree import Node

if TYPE_CHECKING:
    from textfocus.models.generative.answer_model import AnsweringModel

_BETWEEN_PASSAGES = "\n\n"
# An answer needs its context if that doubles its probability, and raises each token's by 5%.
_LEAST_GAIN, _GAIN_FOR_EACH_TOKEN = np.log(2), 0.05


class Query(NamedTuple):
    """A question about a context, and the answer to trace."""

    passages: Texts  # a plain context is a single one
    question: str
    answer: str | None = None  # without one, the model writes its own


def read_queries(contexts: Any, question: Any, answer: Any) -> list[Query]:
    """A context is a text, or a tuple of passages. For several, a single `question` or `answer`
    serves them all."""
    passages = read_inputs(contexts, _read_context)
    questions, answers = (
        _for_each(given, name, len(passages))
        for given, name in ((question, "question"), (answer, "answer"))
    )
    return [Query(*query) for query in zip(passages, questions, answers, strict=True)]


def _read_context(given: Any, name: str) -> Texts:
    passages = given if isinstance(given, tuple | list) and given else [given]
    return tuple(_read_text(passage, name) for passage in passages)


def _read_text(given: Any, name: str) -> str:
    if not isinstance(given, str):
        raise TextFocusError(f"{name} holds {given!r:.60}. Give a text there.")
    return read_input(given, name)[0]


def _for_each(given: Any, name: str, count: int) -> list[Any]:
    if given is None or isinstance(given, str) or not hasattr(given, "__len__"):
        given = [given] * count
    if len(given) != count:
        raise TextFocusError(f"give one {name}, or one for each of the {count:,} contexts.")
    is_optional = name == "answer"
    return [
        None if is_optional and one is None else _read_text(one, f"the {name}") for one in given
    ]


def trace_answers(
    model: "AnsweringModel",
    contexts: Any,
    request: Request,
    question: Any = None,
    answer: Any = None,
    max_answer_tokens: int | str = 128,
) -> Iterator[Explanation]:
    """An explanation for each context: of the given `answer`, or else of the model's own."""
    if question is None and answer is not None:
        raise TextFocusError("an answer is traced under its question. Give the question too.")
    if question is None:
        raise TextFocusError(
            f"{model.name or 'this model'} writes text. Give it a question about a context, or "
            "make it a classifier with a template and label words."
        )
    if not str(max_answer_tokens).isdecimal() or not (most_tokens := int(max_answer_tokens)):
        raise TextFocusError(
            f"give `max_answer_tokens` as a number from 1, not {max_answer_tokens!r}."
        )
    queries = read_queries(contexts, question, answer)
    has_passages = any(query.passages[1:] for query in queries)
    request = request.by_default("passage" if has_passages else "sentence")
    if request.windows or request.truncate:
        raise TextFocusError("a context is read whole. Leave out --windows and --truncate.")
    if "question" not in model.template.fields:
        raise TextFocusError("the template has no {question}. Add it where the question goes.")
    for number, query in enumerate(queries):
        try:
            yield _trace(model, query, request, most_tokens)
        except TextFocusError as error:
            raise TextFocusError(f"input {number}: {error}") if queries[1:] else error from None


def _trace(model: "AnsweringModel", query: Query, request: Request, most: int) -> Explanation:
    context = _BETWEEN_PASSAGES.join(query.passages)
    example = model.prompt(context, query.question)
    if query.answer is None:
        [example] = model.generate([example], most)
    else:
        example = model.with_answer(example, query.answer)
    if example.answer is None:
        raise TextFocusError("the model wrote no answer. Give one to trace, or another template.")
    if request.unit == "passage" and query.passages[1:]:
        request = replace(request, parse=lambda _: _as_given(query.passages))
    asked = model.asked(example)
    [found] = explain_each(asked, [(context,)], request, lambda _, outputs: range(len(outputs)))
    if isinstance(found, TextFocusError):
        raise found
    # In the method's precision, so that rounding is not taken for the context's effect.
    subject = asked.variant(request.settings.precision, None).bind(example)
    with asked.in_use():
        [bare] = subject.evaluate(~example.is_text[None], "deleted", "logit")
        whole = np.array([found.for_class(name).output for name in found.classes])
        if request.settings.output != "logit":  # a long answer's probability rounds to zero
            [whole] = subject.evaluate(
                np.ones((1, len(example.token_ids)), bool), "deleted", "logit"
            )
    least_gains = np.maximum(_LEAST_GAIN, _GAIN_FOR_EACH_TOKEN * subject.output_tokens())
    facts = AnswerFacts(
        question=query.question,
        spans=subject.spans,
        is_given=query.answer is not None,
        with_context=whole.tolist(),
        without_context=bare.tolist(),
        needs_context=(whole - bare > least_gains).tolist(),
    )
    notes = [*_unaided_notes(facts), *found.notes]
    found = of_answer(replace(found, notes=tuple(notes)), example.answer.text, facts)
    return found if request.target is None else found.for_class(request.target)


def _unaided_notes(facts: AnswerFacts) -> Iterator[str]:
    """A note if the answer, or a sentence of it, does not need the context."""
    if not facts.needs_context[0]:
        yield (
            "The answer is about as likely with no context at all, or likelier, so the model did "
            "not take it from there."
        )
    elif unaided := [str(n) for n, needs in enumerate(facts.needs_context) if not needs]:
        yield (
            f"Sentence {' and '.join(unaided)} of the answer: about as likely with no context at "
            "all, or likelier, so not taken from there."
        )


def _as_given(passages: Texts) -> list[Node]:
    """The passages' spans within the context that joins them."""
    starts = accumulate((len(text) + len(_BETWEEN_PASSAGES) for text in passages), initial=0)
    return [
        Node("", start + len(text) - len(text.lstrip()), start + len(text.rstrip()))
        for start, text in zip(starts, passages, strict=False)
    ]
