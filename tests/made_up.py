"""Explanations with chosen values, for tests of how they are shown."""

import re
from dataclasses import replace

from textfocus.explanations.explanation import (
    AnswerFacts,
    Explanation,
    ExplanationFacts,
    PhraseValues,
)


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
        _facts=ExplanationFacts(**{**usual, **facts}),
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


def traced(sentences=3):
    """An answer of three sentences, from a context of that many.

    Its first comes from the context's first (+20), its second from the context's last (+1.2), and
    its third needs no context.
    """
    facts = [f"Fact {number}." for number in range(sentences)]
    context, answer = " ".join(facts), "It is oak. It shut. Paris is far."
    values = {facts[0]: [20.0, 20.0, 0.0, 0.0], facts[-1]: [1.3, 0.0, 1.2, 0.1]}
    level = [
        PhraseValues(0, (found.span(),), "", values.get(found[0], [0.0] * 4), [0.0] * 4)
        for found in re.finditer(r"Fact \d+\.", context)
    ]
    logs = [-0.3, -0.1, -0.1, -0.1], [-21.6, -20.1, -1.3, -0.2]
    spans = [(0, len(answer)), (0, 10), (11, 19), (20, len(answer))]
    explanation = made_up(
        context,
        classes=["answer", "sentence 1", "sentence 2", "sentence 3"],
        levels=[level],
        unit="sentence",
        output_kind="log-probability",
        outputs=logs[0],
        baseline_outputs=logs[1],
        probabilities=None,
        answer=AnswerFacts("What of it?", spans, False, *logs, [True, True, True, False]),
    )
    return replace(explanation, answer=answer, target="answer")
