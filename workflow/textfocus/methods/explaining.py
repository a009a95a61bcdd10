"""From a model and inputs to explanations, by any method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.hashing import stable_hash
from textfocus.core.progress import with_progress
from textfocus.core.settings import SpecialToken
from textfocus.explanations.explanation import Explanation, Facts, PhraseValues, class_index
from textfocus.methods import cautions
from textfocus.methods.attribution import Attribution, LevelAttribution
from textfocus.methods.game import Game
from textfocus.methods.grouping import Group, Grouping, group_tokens
from textfocus.methods.request import Request
from textfocus.methods.streaming import prepare, stream
from textfocus.models.model import Model, Span, Texts
from textfocus.parsing.words import whole_words
from textfocus.shapley.game import Estimate

# A gradient method pays a backward pass for each class, so it explains only the likeliest.
_MOST_CLASSES = 8
_INPUTS_AT_ONCE = 64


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


def explain_inputs(
    model: Model, inputs: Sequence[Texts], request: Request
) -> Iterator[Explanation]:
    model = prepare(model, request.method, request.settings, request.seed)
    if model.output_kind(request.settings.output) != "logit" or "classifier" not in model.offers:
        request = replace(request, settings=request.settings.for_unknown_scale())
    if request.target is not None and model.classes:
        # To fail before the work, not after it.
        class_index(model.classes, request.target, model.classes_are_numbers)
    for first in range(0, len(inputs), _INPUTS_AT_ONCE):
        readings = []
        for number, texts in enumerate(inputs[first : first + _INPUTS_AT_ONCE], first):
            try:
                with model.in_use():
                    readings.append(_read(model, texts, request))
            except TextFocusError as error:
                raise TextFocusError(f"input {number}: {error}") if inputs[1:] else error from None
        subjects = [window.game.subject for reading in readings for window in reading.windows]
        results = stream(request.method, model, subjects, request.settings)
        results = with_progress(results, len(subjects), request.method.name)
        for reading in readings:
            yield _explanation(model, reading, list(islice(results, len(reading.windows))), request)
        next(results, None)  # which refuses a method that has more to give


def _read(model: Model, texts: Texts, request: Request) -> _Reading:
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
    ends = np.mean([window.game.ends() for window in windows], axis=0)
    target = int(ends[0].argmax())
    if request.target is not None:
        target = class_index(model.classes, request.target, model.classes_are_numbers)
    most = None if request.method.entry.needs == "coalitions" else _MOST_CLASSES
    targets = tuple(sorted({target, *np.argsort(-ends[0], kind="stable")[:most].tolist()}))
    for window in windows:
        window.game.subject.example = replace(window.game.subject.example, targets=targets)
    return _Reading(texts, windows, ends, target, notes)


def _explanation(
    model: Model, reading: _Reading, results: Sequence[Attribution], request: Request
) -> Explanation:
    texts, windows, ends, target, notes = reading
    game, output = windows[0].game, request.settings.output
    probabilities = game.subject.probabilities(ends, output)
    if windows[1:]:
        notes = [cautions.windows_note(len(windows)), *notes]
    if probabilities is not None and request.method.entry.is_complete:
        notes = notes + _baseline_notes(model, reading, probabilities)
    if not any(result.values.any() for result in results):
        notes = [*notes, cautions.ALL_ZERO]
    kept = [text[:end] for text, (_, end) in zip(texts, windows[0].spans, strict=True)]
    kept = list(texts) if request.windows else kept
    facts = Facts(
        title=request.title
        or request.method.entry.title + (", background set" if game.has_background else ""),
        output_kind=model.output_kind(output),
        outputs=ends[0].tolist(),
        baseline_outputs=ends[1].tolist(),
        probabilities=None if probabilities is None else probabilities[0].tolist(),
        explained=list(game.subject.example.targets),
        levels=_mean_over_windows(windows, results),
        unit=request.unit,
        absent=model.describe_removal(game.removals[0]),
        model=model.name,
        parser=request.parser,
        classes_are_numbers=model.classes_are_numbers,
    )
    calls = sum(result.model_calls or 0 for result in results)
    return Explanation(
        text=kept[0],
        pair=kept[1] if kept[1:] else None,
        classes=model.classes,
        target=model.classes[target],
        model_calls=calls if game.subject.distinct_calls is None else game.subject.distinct_calls,
        cut_characters=sum(map(len, texts)) - sum(map(len, kept)),
        method=request.method.name,
        notes=tuple(dict.fromkeys(notes)),
        _facts=facts,
    )


def _baseline_notes(model: Model, reading: _Reading, probabilities: np.ndarray) -> list[str]:
    """A note if the baseline alone gives the explained class, with a baseline that does not."""
    game, target = reading.windows[0].game, reading.target
    if not cautions.gives_class(probabilities, target, model.is_exclusive):
        return []

    def is_neutral(token: SpecialToken) -> bool:
        ends = [Game(one.game.subject, "logit", token).ends() for one in reading.windows]
        found = game.subject.probabilities(np.mean(ends, axis=0), "logit")
        return found is not None and not cautions.gives_class(found, target, model.is_exclusive)

    others = [] if game.has_background else model.baselines
    better = next(filter(is_neutral, others), None)
    absent = model.describe_removal(game.removals[0])
    return [cautions.baseline_note(model.classes[target], probabilities[1, target], absent, better)]


def _mean_over_windows(
    windows: Sequence[_Window], results: Sequence[Attribution]
) -> list[list[PhraseValues]]:
    """The mean output is a sum of the windows' own games, so its values are theirs, averaged.

    A window with fewer levels repeats its last. A pair's shorter text recurs in every window.
    """
    levels = []
    estimates = list(map(_estimates, windows, results))
    for number in range(max(map(len, estimates))):
        phrases: dict[Group, np.ndarray] = {}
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
