"""Explanations with chosen values, for tests of how they are shown."""

import re

from textfocus.explanations.explanation import Explanation, Facts, PhraseValues


def phrase(text, words, value, label="", stderr=0.0, field=0):
    """`words` within `text`, with `value` for the second of two classes and its opposite."""
    start = text.index(words)
    return PhraseValues(field, ((start, start + len(words)),), label, [-value, value], [stderr] * 2)


def made_up(text, values=None, *, pair=None, notes=(), classes=("bad", "good"), **facts):
    """A value for each word, unless `levels` is given. By default they add up, for `good`."""
    if "levels" not in facts:
        words = [
            (field, word.span())
            for field, source in enumerate([text, pair or ""])
            for word in re.finditer(r"\S+", source)
        ]
        signs = (-1, 1)[-len(facts.get("explained", classes)) :]
        values = values or [1.0] * len(words)
        level = [
            PhraseValues(field, (span,), "", [sign * value for sign in signs], [0.0] * len(signs))
            for (field, span), value in zip(words, values, strict=True)
        ]
        facts = {"levels": [level], "unit": "word", **facts}
    total = sum(each.values[-1] for each in facts["levels"][0])
    usual = {
        "title": "Occlusion",
        "output_kind": "logit",
        "outputs": [-0.5 - total, 0.5 + total],
        "baseline_outputs": [-0.5, 0.5],
        "probabilities": [0.125, 0.875],
        "explained": list(range(len(classes))),
        "absent": "replaced by [MASK]",
    }
    return Explanation(
        text,
        list(classes),
        classes[-1],
        model_calls=1234,
        cut_characters=0,
        method="occlusion",
        _facts=Facts(**{**usual, **facts}),
        pair=pair,
        notes=notes,
    )


def with_levels(**facts):
    """Three levels. `not bad` is far more than its words."""
    text = "thin plot but not bad"
    words = {"thin": -1.0, "plot": -0.02, "but": 0.52, "not": 0.5, "bad": 2.0}
    levels = [
        [phrase(text, word, value, "NN", stderr=0.01) for word, value in words.items()],
        [
            phrase(text, "thin plot", -1.02, "NP"),
            phrase(text, "but", -0.98, "CC"),
            phrase(text, "not bad", 4.0, "ADJP", stderr=0.05),
        ],
        [phrase(text, text, 2.0, "S")],
    ]
    return made_up(text, **{"levels": levels, "title": "GrammarSHAP", **facts})


def regression(text, values):
    one = {"outputs": [sum(values) + 1], "baseline_outputs": [1.0], "probabilities": None}
    return made_up(text, values, classes=["stars"], output_kind="score", **one)
