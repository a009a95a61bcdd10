"""The interactive view of explanations: alone on a page, in a notebook or within the report."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from textfocus.explanations.summary import Summary, decimals_for, percent
from textfocus.pages.render import render, visible

if TYPE_CHECKING:
    from textfocus.explanations.explanation import Explanation


def viewer_data(explanations: Sequence[Explanation]) -> dict[str, Any]:
    """What `viewer.js` draws, for explanations of one input that stand side by side."""
    first = explanations[0]
    shown = sorted(set.intersection(*(set(each._facts.explained) for each in explanations)))
    summaries = [Summary(explanation, "−") for explanation in explanations]
    notes = dict.fromkeys(note for summary in summaries for note in summary.notes())
    return {
        "prediction": visible(summaries[0].prediction()),
        "notes": list(map(visible, notes)),
        "panels": list(map(_panel, explanations)),
        "classes": [_class([each.for_class(index) for each in explanations]) for index in shown],
        "answer": _answer(first),
        "target": shown.index(first.classes.index(first.target)),
    }


def explanation_page(explanation: Explanation) -> str:
    return render("explanation.html", view=viewer_data([explanation]), facts=explanation._facts)


def notebook_frame(explanation: Explanation) -> str:
    """In a frame, so that the page's styles keep to themselves. Its script fits the height."""
    page = escape(explanation_page(explanation))
    style = "width:100%;height:640px;border:0"
    return f'<iframe title="Explanation" srcdoc="{page}" style="{style}"></iframe>'


def _answer(explanation: Explanation) -> dict[str, Any] | None:
    """Its text in pieces: what stands before each sentence, and that sentence, in turn."""
    facts, text = explanation._facts.answer, explanation.answer
    if facts is None or text is None:
        return None
    edges = [0, *(edge for span in facts.spans[1:] for edge in span), len(text)]
    return {
        "question": _as_typed(facts.question),
        "pieces": [_as_typed(text[start:end]) for start, end in pairwise(edges)],
    }


def _panel(explanation: Explanation) -> dict[str, Any]:
    """The texts in pieces, and each phrase as runs of them: JavaScript counts other characters."""
    facts = explanation._facts
    texts = [text for text in (explanation.text, explanation.pair) if text is not None]
    edges = {(field, edge) for field, text in enumerate(texts) for edge in (0, len(text))}
    for level in facts.levels:
        edges.update((each.field, edge) for each in level for span in each.spans for edge in span)
    piece_at = {edge: index for index, edge in enumerate(sorted(edges))}
    return {
        "name": visible(facts.title),
        "unit": facts.unit,
        "calls": explanation.model_calls,
        "pieces": [
            _as_typed(texts[field][start:end]) if field == next_field else ""
            for (field, start), (next_field, end) in pairwise(piece_at)
        ],
        "texts": [[piece_at[i, 0], piece_at[i, len(text)]] for i, text in enumerate(texts)],
        "levels": [
            [
                {
                    "field": phrase.field,
                    "runs": [[piece_at[phrase.field, x] for x in span] for span in phrase.spans],
                    "label": visible(phrase.label),
                }
                for phrase in level
            ]
            for level in facts.levels
        ],
    }


def _class(explanations: Sequence[Explanation]) -> dict[str, Any]:
    """All that changes with the class switch."""
    summaries = [Summary(explanation, "−") for explanation in explanations]
    largest = max(summary.largest for summary in summaries)
    decimals, probability = decimals_for(largest), explanations[0].probability
    return {
        "name": visible(explanations[0].target),
        "probability": "" if probability is None else percent(probability),
        "sides": list(map(visible, summaries[0].sides())),
        "meaning": visible(summaries[0].meaning()),
        "likelihood": "" if explanations[0].answer is None else summaries[0].likelihood(),
        "largest": largest,
        "decimals": decimals,
        "panels": [
            {
                "balance": visible(summary.balance()),
                "top": [summary.top_phrases(sign) for sign in (1, -1)],
                "levels": [
                    [[each.value, each.stderr, each.parts_sum, each.interacts] for each in level]
                    for level in summary.explanation.levels
                ],
            }
            for summary in summaries
        ],
    }


def _as_typed(text: str) -> str:
    """Keeps line breaks, tabs and the marks of direction. Overrides of direction are spelt out."""
    text = re.sub(r"\r\n?|[\x85\u2028\u2029]", "\n", text)
    return re.sub(r"[^\n\t\u061c\u200e\u200f]+", lambda match: visible(match[0]), text)
