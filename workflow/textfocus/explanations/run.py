"""From a model and inputs to explanations, by any method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.explanations import cautions
from textfocus.explanations.explanation import (
    Explanation,
    ExplanationFacts,
    PhraseValues,
    class_index,
)
from textfocus.explanations.request import Request, check_budget
from textfocus.methods.attribution import Attribution, Estimate, LevelAttribution
from textfocus.methods.game import Game, ends_of
from textfocus.methods.groups import Excerpt, Grouping, group_tokens
from textfocus.methods.stream import prepare, stream
from textfocus.models.base import Model, Texts
from textfocus.text.tree import Span
from textfocus.text.words import whole_words

# A gradient method pays a backward pass for each class, so it explains only the likeliest.
_MOST_CLASSES = 8
_INPUTS_AT_ONCE = 1024

_Failure = TypeVar("_Failure")


class _Window(NamedTuple):
    """A part of an input that the model reads at once. Most inputs are a single one."""

    spans: tuple[Span, ...]  # within each of the input's texts
    game: Game
    levels: list[Grouping]


class _Reading(NamedTuple):
    """An input, read and predicted."""

    texts: Texts
    windows: list[_Window]
    ends: np.ndarray  # the windows' mean outputs with every word, and with none
    target: int
    notes: list[str]


# From an input's number and its output for each class to the classes to explain, the target first.
ChooseClasses = Callable[[int, np.ndarray], Sequence[int]]


def explain_inputs(
    model: Model, inputs: Sequence[Texts], request: Request
) -> Iterator[Explanation]:
    """For the request's target and the likeliest other classes. One bad input stops them all."""
    most = None if request.method.entry.needs == "coalitions" else _MOST_CLASSES

    def target() -> int | None:
        if request.target is None or not model.classes:  # a function shows them when it answers
            return None
        return class_index(model.classes, request.target, model.classes_are_numbers)

    def choose(number: int, outputs: np.ndarray) -> list[int]:
        likeliest = np.argsort(-outputs, kind="stable")[:most].tolist()
        return likeliest if (given := target()) is None else [given, *likeliest]

    def refuse(number: int, error: TextFocusError) -> NoReturn:
        raise TextFocusError(f"input {number}: {error}") if inputs[1:] else error from None

    target()  # to fail before the work, not after it
    return _explain(model, inputs, request, choose, refuse)


def explain_each(
    model: Model, inputs: Sequence[Texts], request: Request, choose: ChooseClasses
) -> Iterator[Explanation | TextFocusError]:
    """For each input, its explanation for the chosen classes, or why it cannot be read."""
    return _explain(model, inputs, request, choose, lambda _, error: error)


def _explain(
    model: Model,
    inputs: Sequence[Texts],
    request: Request,
    choose: ChooseClasses,
    on_error: Callable[[int, TextFocusError], _Failure],
) -> Iterator[Explanation | _Failure]:
    model, settings = prepare(model, request.method, request.settings, request.seed)
    request = replace(request, settings=settings)

    def together(numbers: Sequence[int]) -> Iterator[Explanation | _Failure]:
        """Only an input that cannot be read is refused. A failure of the model stops them all."""
        found: dict[int, Explanation | _Failure] = {}
        read = {}
        with model.in_use():
            for number in numbers:
                try:
                    read[number] = inputs[number], *_read(model, inputs[number], request)
                except TextFocusError as error:
                    found[number] = on_error(number, error)
            readings = _predict(read, choose) if read else []
        found.update(zip(read, _explanations(model, readings, request), strict=True))
        return (found[number] for number in numbers)

    for first in range(0, len(inputs), _INPUTS_AT_ONCE):
        yield from together(range(len(inputs))[first : first + _INPUTS_AT_ONCE])


def _read(model: Model, texts: Texts, request: Request) -> tuple[list[_Window], list[str]]:
    """The input's windows, and the model's warnings about it."""
    settings, windows, notes = request.settings, [], []
    background = getattr(settings, "background", ())
    seed = stable_hash(request.seed, settings.repeat) if settings.repeat else request.seed
    for spans in model.fit(texts, request.windows, request.truncate):
        parts = tuple(text[slice(*span)] for text, span in zip(texts, spans, strict=True))
        parse = cache(request.parse) if request.parse else None
        example = model.read(parts, parse or whole_words)
        levels = group_tokens(example, parse, request.choose, parts)
        notes += model.check(parts, example)
        subject = model.bind(replace(example, seed=seed, groups=levels[0].of_token))
        subject.levels = [level.of_token for level in levels]
        game = Game(subject, settings.output, settings.removal, background=background)
        windows.append(_Window(spans, game, levels))
    check_budget(request, [window.game.size for window in windows])
    return windows, notes


def _predict(
    read: Mapping[int, tuple[Texts, list[_Window], list[str]]], choose: ChooseClasses
) -> list[_Reading]:
    """Also gives each window its targets."""
    every = iter(ends_of([window.game for _, windows, _ in read.values() for window in windows]))
    readings = []
    for number, (texts, windows, notes) in read.items():
        ends = np.mean(list(islice(every, len(windows))), axis=0)
        chosen = list(map(int, choose(number, ends[0])))
        for window in windows:
            subject = window.game.subject
            subject.example = replace(subject.example, targets=tuple(sorted(set(chosen))))
        readings.append(_Reading(texts, windows, ends, chosen[0], notes))
    return readings


def _explanations(
    model: Model, readings: Sequence[_Reading], request: Request
) -> Iterator[Explanation]:
    subjects = [window.game.subject for reading in readings for window in reading.windows]
    if not subjects:
        return
    results = stream(request.method, model, subjects, request.settings)
    results = with_progress(results, len(subjects), request.method.name)
    baselines = cautions.BaselineCheck(model)
    for reading in readings:
        own = list(islice(results, len(reading.windows)))
        yield _explanation(model, reading, own, request, baselines)
    next(results, None)  # which refuses a method that has more to give


def _explanation(
    model: Model,
    reading: _Reading,
    results: Sequence[Attribution],
    request: Request,
    baselines: cautions.BaselineCheck,
) -> Explanation:
    texts, windows, ends, target, notes = reading
    game, output = windows[0].game, request.settings.output
    probabilities = game.subject.probabilities(ends, output)
    if windows[1:]:
        notes = [cautions.windows_note(len(windows)), *notes]
    if request.method.entry.is_complete:
        notes = notes + baselines.notes([one.game for one in windows], probabilities, target)
    if not any(result.values.any() for result in results):
        notes = [*notes, cautions.ALL_ZERO]
    if any(isinstance(one, LevelAttribution) and one.missed_tolerance for one in results):
        notes = [*notes, cautions.TOLERANCE_MISSED]
    kept = [text[:end] for text, (_, end) in zip(texts, windows[0].spans, strict=True)]
    kept = list(texts) if request.windows else kept
    facts = ExplanationFacts(
        title=request.title
        or request.method.entry.title + (", background set" if game.has_background else ""),
        output_kind=model.output_kind(output),
        outputs=ends[0].tolist(),
        baseline_outputs=ends[1].tolist(),
        probabilities=None if probabilities is None else probabilities[0].tolist(),
        explained=list(game.subject.example.targets),
        levels=_mean_over_windows(windows, results),
        unit=request.unit or "word",
        absent=model.describe_removal(game.removals[0]),
        model=model.name,
        parser=request.parser,
        provenance=model.provenance(),
        classes_are_numbers=model.classes_are_numbers,
    )
    calls = sum(result.model_calls or 0 for result in results)
    if game.subject.distinct_calls is not None and not request.method.is_own:
        calls = game.subject.distinct_calls  # a user's method binds subjects of its own
    return Explanation(
        text=kept[0],
        pair=kept[1] if kept[1:] else None,
        classes=model.classes,
        target=model.classes[target],
        model_calls=calls,
        cut_characters=sum(map(len, texts)) - sum(map(len, kept)),
        method=request.method.name,
        notes=tuple(dict.fromkeys(notes)),
        windows=len(windows),
        _facts=facts,
    )


def _mean_over_windows(
    windows: Sequence[_Window], results: Sequence[Attribution]
) -> list[list[PhraseValues]]:
    """The mean output is a sum of the windows' own games, so its values are theirs, averaged.

    A window with fewer levels repeats its last. A pair's shorter text recurs in every window.
    """
    levels = []
    estimates = list(map(_estimates, windows, results))
    for number in range(max(map(len, estimates))):
        phrases: dict[Excerpt, np.ndarray] = {}
        for window, own in zip(windows, estimates, strict=True):
            place = min(number, len(own) - 1)
            for group, value, error in zip(window.levels[place].groups, *own[place], strict=True):
                shift = window.spans[group.segment][0]
                key = group._replace(spans=tuple((a + shift, b + shift) for a, b in group.spans))
                phrases[key] = phrases.get(key, 0) + np.array([value, error**2])
        count = len(windows)
        levels.append(
            [
                PhraseValues(*group, (total / count).tolist(), (variance**0.5 / count).tolist())
                for group, (total, variance) in sorted(phrases.items())
            ]
        )
    return levels


def _estimates(window: _Window, result: Attribution) -> Sequence[Estimate]:
    if isinstance(result, LevelAttribution):
        return result.levels
    sums = [level.sum(result.values) for level in window.levels]
    return [Estimate(values, np.zeros_like(values)) for values in sums]
