"""Test whether a class relies on a word: does deleting it cost more than deleting another?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import logit
from scipy.stats import false_discovery_control

from textfocus.audits import schemas
from textfocus.audits.candidates import Candidate, choose_candidates, split_in_halves
from textfocus.audits.classes import Classes, Side
from textfocus.audits.deletions import Answer, Text, Windows, ask
from textfocus.models.base import Model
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
    # Near 1, probabilities hide most falls behind a few, and would feign interactions too.
    linear = logit(support.clip(1 - _SUREST, _SUREST)) if has_probabilities else support
    whole, without, without_others, *without_parts = linear
    # A word that does nothing would beat random words that speak against the class, so the class
    # must also fall without it.
    gains, interaction = [without_others - without, whole - without], None
    if without_parts:
        together, alone = whole - without, sum(without_parts) - 2 * without
        interaction = float(np.mean(together - alone))
        gains.append(together - alone - _LEAST_INTERACTION * abs(together))
    # Texts of one template can be the same once their random words are gone.
    shortened = [trial[2] for trial in trials]
    clusters = list(map(shortened.index, shortened))
    effect = flip_signs(support[2] - support[1], clusters)
    return {
        "word": candidate.word,
        "class": candidate.name,
        "is_phrase": candidate.is_phrase,
        "measured_texts": len(trials),
        "effect": effect.mean,
        "effect_low": effect.low,
        "effect_high": effect.high,
        "interaction": interaction,
        "p": max(flip_signs(gain, clusters).p_value for gain in gains),
    }


def _support(answer: Answer, side: Side, as_probability: bool) -> float:
    if not as_probability or answer.probabilities is None:
        return side.sign * answer.outputs[side.output]
    probability = answer.probabilities[side.output]
    return probability if side.sign > 0 else 1 - probability
