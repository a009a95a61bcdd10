"""The interactive view of explanations, alone on a page or within the report."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import Any

from textfocus.core.pages import render, visible
from textfocus.explanations.explanation import Explanation


def viewer_data(explanations: Sequence[Explanation]) -> dict[str, Any]:
    """For explanations of one text and class, which the viewer shows under one slider."""
    first = explanations[0]
    return {
        "predicted": first.predicted,
        "target": first.target,
        "cut": first.cut_characters,
        "panels": [_panel(explanation) for explanation in explanations],
    }


def explanation_page(explanation: Explanation) -> str:
    return render("explanation.html", view=viewer_data([explanation]))


def notebook_frame(explanation: Explanation) -> str:
    """In a frame, so that the page's styles and script keep to themselves."""
    height = min(900, 400 + 30 * len(explanation.levels))
    page = escape(explanation_page(explanation))
    return f'<iframe srcdoc="{page}" style="width:100%;height:{height}px;border:0"></iframe>'


def _panel(explanation: Explanation) -> dict[str, Any]:
    """The text is cut here, since JavaScript counts UTF-16 units and our spans do not."""
    spans = [span for level in explanation.levels for phrase in level for span in phrase.spans]
    cuts = sorted({edge for span in spans for edge in span})
    piece_at = {cut: index for index, cut in enumerate(cuts)}
    return {
        "name": explanation._explainer,
        "outputKind": explanation._output_kind,
        "output": explanation.output,
        "baseline": explanation.baseline_output,
        "calls": explanation.model_calls,
        "pieces": [visible(explanation.text[a:b]) for a, b in pairwise(cuts)],
        "levels": [
            [
                {
                    "runs": [[piece_at[start], piece_at[end]] for start, end in phrase.spans],
                    "label": visible(phrase.label),
                    "value": round(phrase.value, 6),
                    "stderr": round(phrase.stderr, 6),
                    "parts": phrase.parts_sum,
                    "interacts": phrase.interacts,
                }
                for phrase in level
            ]
            for level in explanation.levels
        ],
    }
