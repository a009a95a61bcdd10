"""Test whether a class relies on a word: does deleting it cost more than deleting another?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import logit
from scipy.stats import false_discovery_control

from textfocus.audit import schemas
from textfocus.audit.candidates import Candidate, choose_candidates, split_in_halves
from textfocus.audit.classes import Classes, Side
from textfocus.audit.removing import Answer, Text, Windows, ask
from textfocus.models.model import Model
from textfocus.stats.sign_flips import flip_signs

FALSE_DISCOVERY_RATE = 0.05
# A smaller change of a probability matters to nobody, however surely it is there.
LEAST_EFFECT = 0.01
# A phrase must do this much more than its words, as a share of all that it does. Otherwise any
# model that is not exactly additive would have phrases everywhere.
_LEAST_INTERACTION = 0.1
_SUREST = 1 - 1e-9


# A text: whole, without the word, and without as many others. For a phrase, then without its first
# word, and without its second.
_Trial = list[Windows]


def measure_effects(
    model: Model, distinct: pl.DataFrame, classes: Classes, words: int, budget: int
) -> tuple[pl.DataFrame, bool]:
    """A row for each word tried, and whether the effects are in probability or else in score."""
    choosing, measuring = split_in_halves(distinct)
    candidates = choose_candidates(choosing, measuring, classes.names, words, budget)
    places = {place for one in candidates for place in one.records}
    texts = {place: Text(model, measuring.row(place, named=True)) for place in places}
    trials = [
        [trial for place in one.records if (trial := _trial(texts[place], one))]
        for one in candidates
    ]
    answers = ask(model, (one for own in trials for trial in own for one in trial))
    trials = [[trial for trial in own if all(one in answers for one in trial)] for own in trials]
    has_probabilities = all(one.probabilities is not None for one in answers.values())
    rows = [
        _test(one, own, answers, classes.named(one.name), has_probabilities)
        for one, own in zip(candidates, trials, strict=True)
        if own
    ]
    for row, q_value in zip(rows, false_discovery_control([r["p"] for r in rows]), strict=True):
        is_clear = row["effect_low"] is not None and row["effect_low"] > 0
        is_clear &= not has_probabilities or row["effect"] >= LEAST_EFFECT
        row |= {"q_value": q_value, "confirmed": is_clear and bool(q_value <= FALSE_DISCOVERY_RATE)}
    return pl.DataFrame(rows, schema=dict(schemas.EFFECTS.columns)), has_probabilities


def _trial(text: Text, candidate: Candidate) -> _Trial | None:
    """None for a text that has too little else to compare with."""
    found = text.places(candidate.word, candidate.is_phrase)
    places = tuple(place for one in found for place in one)
    parts = zip(*found, strict=True) if candidate.is_phrase else ()
    inputs = [text.without(one) for one in ((), places, text.random_others(places), *parts)]
    return None if None in inputs else [one for one in inputs if one]


def _test(
    candidate: Candidate,
    trials: Sequence[_Trial],
    answers: Mapping[Windows, Answer],
    side: Side,
    has_probabilities: bool,
) -> dict[str, Any]:
    """Each of several things must hold, so the largest of their p-values counts."""
    support = np.array(
        [[_support(answers[one], side, has_probabilities) for one in trial] for trial in trials]
    ).T
    whole, without, without_others = support[:3]
    effect = flip_signs(without_others - without)
    # A word that does nothing would beat random words that speak against the class.
    p_values, interaction = [effect.p_value, flip_signs(whole - without).p_value], None
    if candidate.is_phrase:
        # Probabilities flatten out near 1, which would look like an interaction.
        linear = logit(support.clip(1 - _SUREST, _SUREST)) if has_probabilities else support
        together, alone = linear[0] - linear[1], linear[3] + linear[4] - 2 * linear[1]
        interaction = float(np.mean(together - alone))
        p_values.append(flip_signs(together - alone - _LEAST_INTERACTION * abs(together)).p_value)
    return {
        "word": candidate.word,
        "class": candidate.name,
        "is_phrase": candidate.is_phrase,
        "measured_texts": len(trials),
        "effect": effect.mean,
        "effect_low": effect.low,
        "effect_high": effect.high,
        "interaction": interaction,
        "p": max(p_values),
    }


def _support(answer: Answer, side: Side, as_probability: bool) -> float:
    if not as_probability or answer.probabilities is None:
        return side.sign * answer.outputs[side.output]
    probability = answer.probabilities[side.output]
    return probability if side.sign > 0 else 1 - probability
