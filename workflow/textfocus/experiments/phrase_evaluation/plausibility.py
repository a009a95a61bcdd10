"""How far phrase values agree with people's sentiment labels. That is not faithfulness."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import spearmanr

from textfocus.explanations.explanation import Explanation
from textfocus.text.tree import Span

_NEUTRAL = 2  # on the treebank's scale from 0 to 4


def phrase_value(explanation: Explanation, span: Span) -> float:
    """Return a phrase's value on the first level that has it, or else the sum of its words'."""
    phrases = (phrase for level in explanation.levels for phrase in level)
    own = next((phrase.value for phrase in phrases if (phrase.start, phrase.end) == span), None)
    if own is not None:
        return own
    return sum(word.value for word in explanation.levels[0] if span[0] <= word.start < span[1])


def agreement(
    explanation: Explanation, sentiments: Mapping[Span, int], positive_class: int
) -> dict[str, float | None]:
    """Compare an explanation with people's `sentiments`, from 0 to 4, for its text's phrases.

    A measure is None if the text has no phrase of the kind that it needs.
    """
    positive = explanation.for_class(positive_class)
    values = np.array([phrase_value(positive, span) for span in sentiments])
    leaning = np.array(list(sentiments.values())) - _NEUTRAL
    agrees = np.sign(values) == np.sign(leaning)
    opposing = leaning < 0 if positive.predicted == positive.target else leaning > 0
    both_vary = len(set(leaning)) > 1 and len(set(values)) > 1
    words = np.array(
        [word.value for word in explanation.for_class(explanation.predicted).levels[0]]
    )
    return {
        "sentiment_correlation": float(spearmanr(values, leaning).statistic) if both_vary else None,
        "sign_agreement": _mean(agrees[leaning != 0]),
        "opposing_phrases_found": _mean(agrees[opposing]),
        "opposing_share": float(-words[words < 0].sum() / np.abs(words).sum())
        if words.any()
        else None,
    }


def _mean(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if len(hits) else None
