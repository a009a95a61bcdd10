"""An explanation on a terminal."""

import re
import shutil
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from textfocus.core.terminal import printable
from textfocus.explanations.explanation import Explanation, Phrase
from textfocus.explanations.summary import Summary

# Backgrounds from the 256-colour palette, pale to strong: blue for the class, orange against it.
_FOR, _AGAINST = (195, 153, 111, 75), (230, 223, 216, 209)
_BOLD = "1"
_LONGEST_LINE = 100

Styled = tuple[str, str]  # a text and its ANSI style, which may be empty


def explanation_lines(explanation: Explanation, colour: bool) -> Iterator[str]:
    """The prediction, the top phrases, every value and their key, within the terminal's width."""
    width = min(_LONGEST_LINE, shutil.get_terminal_size().columns)
    for indent, pieces in _paragraphs(Summary(explanation)):
        for line in _wrapped(pieces, max(8, width - indent)):
            shown = (f"\x1b[{s}m{text}\x1b[0m" if colour and s else text for text, s in line)
            yield " " * indent + " ".join(shown)


def _paragraphs(summary: Summary) -> Iterator[tuple[int, list[Styled]]]:
    """Each with its indent."""
    explanation, levels = summary.explanation, summary.explanation.levels
    facts, blank = explanation._facts, (0, _prose(""))
    yield 0, _prose(f"{summary.prediction()}.", _BOLD)
    if facts.answer:
        yield 0, [("Question:", _BOLD), *_prose(facts.answer.question)]
        yield 0, [("Answer:", _BOLD), *_prose(explanation.answer or "")]
        yield 0, _prose(summary.likelihood())
    for sign, heading in zip((1, -1), summary.sides(), strict=True):
        top = [_chip(levels[level][place], summary) for level, place in summary.top_phrases(sign)]
        heading += ", from all levels:" if len(levels) > 1 else ":"
        yield from ((0, _prose(heading)), (2, top or _prose("nothing of note")))
    yield from _sources_by_sentence(explanation)
    for note in summary.notes():
        yield 0, [("Note:", _BOLD), *_prose(note)]
    for number, level in enumerate(levels):
        heading = f"Level {number}" if len(levels) > 1 else f"By {facts.unit}"
        if error := max(phrase.stderr for phrase in level):
            heading += f", standard errors up to {error:.2g}"
        yield from (blank, (0, _prose(heading, _BOLD)))
        for field in sorted({phrase.field for phrase in level}):
            chips = [_chip(phrase, summary) for phrase in level if phrase.field == field]
            name = "" if explanation.pair is None else ("First text:", "Second text:")[field]
            yield 2, [*_prose(name), *chips]
    yield from (blank, (0, _prose(summary.meaning())), (0, _prose(summary.balance())))
    if len(levels) > 1:
        yield 0, _prose("Each level joins parts of the level before it into longer phrases.")
    if any(phrase.interacts for level in levels for phrase in level):
        yield 0, _prose("* marks a phrase whose value differs from the sum of its parts.")
    parser = f" Parser: {facts.parser}." if facts.parser else ""
    yield 0, _prose(f"Method: {facts.title}. Model calls: {explanation.model_calls:,}.{parser}")


def _sources_by_sentence(explanation: Explanation) -> Iterator[tuple[int, list[Styled]]]:
    """For an answer of several sentences, the strongest source of each."""
    facts, answer = explanation._facts.answer, explanation.answer or ""
    for number, span in enumerate(facts.spans[1:] if facts else (), 1):
        own = Summary(explanation.for_class(number))
        top = [
            _chip(own.explanation.levels[level][place], own) for level, place in own.top_phrases(1)
        ]
        yield 0, [(f"Sentence {number}:", _BOLD), *_prose(answer[slice(*span)])]
        yield 2, top[:1] or _prose("no source of note")


def _prose(text: str, style: str = "") -> list[Styled]:
    return [(printable(word), style) for word in text.split()]


def _chip(phrase: Phrase, summary: Summary) -> Styled:
    text = printable(re.sub(r"[ \t\r\n]+", " ", phrase.text))
    strength = round(abs(phrase.value) / (summary.largest or 1) * len(_FOR))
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
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
