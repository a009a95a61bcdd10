"""An explanation as lines of text, for a terminal."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from textfocus.core.terminal import printable
from textfocus.explanations.summary import Summary
from textfocus.pages.highlights import MOST_OPACITY, opacity
from textfocus.pages.numbers import number
from textfocus.pages.paragraphs import is_wide

if TYPE_CHECKING:
    from textfocus.explanations.explanation import Explanation, Phrase

# Backgrounds from the 256-colour palette, pale to strong: blue for the class, orange against it.
_FOR, _AGAINST = (195, 153, 111, 75), (230, 223, 216, 209)
_BOLD = "1"
_LONGEST_LINE = 100

Styled = tuple[str, str]  # a text and its ANSI style, which may be empty


def explanation_lines(explanation: Explanation, colour: bool) -> Iterator[str]:
    """The prediction, the top phrases, every value and their key, within the terminal's width."""
    width = min(_LONGEST_LINE, shutil.get_terminal_size().columns)
    for indent, pieces in _paragraphs(Summary(explanation, minus="-")):
        for line in _wrapped(pieces, max(8, width - indent)):
            shown = (f"\x1b[{s}m{text}\x1b[0m" if colour and s else text for text, s in line)
            yield " " * indent + " ".join(shown)


def _paragraphs(summary: Summary) -> Iterator[tuple[int, list[Styled]]]:
    """The paragraphs, each after its indent."""
    explanation, levels = summary.explanation, summary.explanation.levels
    facts, blank = explanation._facts, (0, _prose(""))
    yield 0, _prose(f"{summary.prediction()}.", _BOLD)
    if facts.answer:
        yield 0, [("Question:", _BOLD), *_prose(facts.answer.question)]
        yield 0, [("Answer:", _BOLD), *_prose(explanation.answer or "")]
        yield 0, _prose(summary.likelihood())
    for sign, heading in zip((1, -1), summary.sides(), strict=True):
        top = [_chip(summary.phrase(place), summary) for place in summary.top_phrases(sign)]
        heading += ", from all levels:" if len(levels) > 1 else ":"
        yield from ((0, _prose(heading)), (2, top or _prose("nothing of note")))
    yield from _sources_by_sentence(summary)
    for note in summary.notes():
        yield 0, [("Note:", _BOLD), *_prose(note)]
    for height, level in enumerate(levels):
        heading = f"Level {height}" if len(levels) > 1 else f"By {facts.unit}"
        if error := max(phrase.stderr for phrase in level):
            heading += f", standard errors up to {number(error, '.2g')}"
        yield from (blank, (0, _prose(heading, _BOLD)))
        for field, (name, _) in enumerate(summary.texts()):
            chips = [_chip(phrase, summary) for phrase in level if phrase.field == field]
            yield 2, [*_prose(name and f"{name}:"), *chips]
    yield from (blank, (0, _prose(summary.meaning())), (0, _prose(summary.balance())))
    if len(levels) > 1:
        yield 0, _prose("Each level joins parts of the level before it into longer phrases.")
    if any(phrase.interacts for level in levels for phrase in level):
        yield 0, _prose("* marks a phrase whose value differs from the sum of its parts.")
    parser = f" Parser: {facts.parser}." if facts.parser else ""
    yield 0, _prose(f"Method: {facts.title}. Model calls: {explanation.model_calls:,}.{parser}")


def _sources_by_sentence(summary: Summary) -> Iterator[tuple[int, list[Styled]]]:
    """For an answer of several sentences, the strongest source of each."""
    explanation = summary.explanation
    facts, answer = explanation._facts.answer, explanation.answer or ""
    for index, span in enumerate(facts.spans[1:] if facts else (), 1):
        own = replace(summary, explanation=explanation.for_class(index))
        top = [_chip(own.phrase(place), own) for place in own.top_phrases(1)[:1]]
        yield 0, [(f"Sentence {index}:", _BOLD), *_prose(answer[slice(*span)])]
        yield 2, top if top and own.needs_context() else _prose("no source of note")


def _prose(text: str, style: str = "") -> list[Styled]:
    return [(printable(word), style) for word in text.split()]


def _chip(phrase: Phrase, summary: Summary) -> Styled:
    text = printable(re.sub(r"[ \t\r\n]+", " ", phrase.text))
    strength = round(opacity(phrase.value, summary.scale) / MOST_OPACITY * len(_FOR))
    background = (_FOR if phrase.value > 0 else _AGAINST)[strength - 1]
    style = f"38;5;16;48;5;{background}" if strength else ""
    return f"[{text} {summary.signed(phrase.value)}{'*' if phrase.interacts else ''}]", style


def _wrapped(pieces: Iterable[Styled], width: int) -> Iterator[list[Styled]]:
    """Lines of whole pieces. Only a piece that is wider than a line is broken."""
    line: list[Styled] = []
    for text, style in pieces:
        characters = width if _columns(text) <= len(text) else width // 2
        for part in [text] if _columns(text) <= width else textwrap.wrap(text, characters):
            if line and sum(_columns(shown) + 1 for shown, _ in line) + _columns(part) > width:
                yield line
                line = []
            line.append((part, style))
    yield line


def _columns(text: str) -> int:
    return len(text) + sum(map(is_wide, text))
