"""What the terminal and the page both say of an explanation, in plain words."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textfocus.explanations.explanation import Explanation

_TOP_PHRASES = 5
# A top phrase has at least this share of the largest value.
_SMALLEST_SHARE = 0.05
# Its value is divided by this power of its length, or whole sentences would always win.
_LENGTH_POWER = 0.25
# Values count as adding up within this share of the output's change, or of its size.
_OF_CHANGE, _OF_OUTPUT = 0.01, 1e-4
_ON_LOG_ODDS = ("context_cite", "guided_ablation")


def percent(probability: float) -> str:
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def decimals_for(largest: float) -> int:
    """Enough to show three digits of `largest`, and at least two."""
    return min(10, max(2, 2 - math.floor(math.log10(largest or 1))))


@dataclass(frozen=True)
class Summary:
    """Sentences and top phrases for an explanation's target. The names in them are not escaped."""

    explanation: Explanation
    minus: str = "-"

    @cached_property
    def largest(self) -> float:
        """The largest magnitude on any level."""
        return max(abs(phrase.value) for level in self.explanation.levels for phrase in level)

    def signed(self, value: float, largest: float | None = None) -> str:
        decimals = decimals_for(self.largest if largest is None else largest)
        return f"{value:+z.{decimals}f}".replace("-", self.minus)

    def prediction(self) -> str:
        classes, facts = self.explanation.classes, self.explanation._facts
        best, probabilities = self.explanation.predicted, facts.probabilities
        if facts.answer:
            whose = "the given answer" if facts.answer.is_given else "the model's answer"
            return f"Where {whose} comes from"
        if probabilities is None:
            score = self.signed(max(facts.outputs), abs(max(facts.outputs)))
            if len(classes) == 1:
                return f"The model's score is {score}"
            return f"The model scores {best} highest, at {score}"
        highest = percent(probabilities[classes.index(best)])
        if len(classes) == 1:
            return f"The model gives {best} a probability of {highest}"
        if math.isclose(sum(probabilities), 1, abs_tol=1e-4):
            return f"The model predicts {best}, with probability {highest}"
        # A multi-label model decides on each label alone.
        ranked = sorted(zip(probabilities, classes, strict=True), reverse=True)
        if chosen := [f"{name} at {percent(share)}" for share, name in ranked if share >= 0.5]:
            return f"The model predicts {', '.join(chosen)}"
        return f"The model predicts no label: the likeliest is {best}, at {highest}"

    def sides(self) -> tuple[str, str]:
        """Headings for the positive values and for the negative ones."""
        target = self.explanation.target
        if self.explanation.answer is not None:
            return f"Sources of {self._answer_part()}", f"Against {self._answer_part()}"
        if self._is_one_score():
            return "Raises the score", "Lowers the score"
        return f"For {target}", f"Against {target}"

    def notes(self) -> list[str]:
        cut = self.explanation.cut_characters
        cutting = [f"The text was cut: its last {cut:,} characters are left out."] if cut else []
        return [*cutting, *self._whose_probabilities(), *self.explanation.notes]

    def likelihood(self) -> str:
        """Of an answer or its sentence, with the context and without."""
        explanation, answer = self.explanation, self.explanation._facts.answer
        assert answer is not None
        index = explanation.classes.index(explanation.target)
        logs = answer.with_context[index], answer.without_context[index]
        kind, (whole, bare) = "probability", (percent(math.exp(log)) for log in logs)
        if logs[0] < math.log(0.01):  # as for any long answer
            kind, (whole, bare) = "log-probability", (self.signed(log, 1) for log in logs)
        unaided = "" if answer.needs_context[index] else " So it was not taken from the context."
        return (
            f"The {kind} of {self._answer_part()} is {whole} with the context, and {bare} "
            f"without.{unaided}"
        )

    def meaning(self) -> str:
        """What a value is."""
        facts, target = self.explanation._facts, self.explanation.target
        output = f"the {facts.output_kind} of {target}"
        if facts.answer:
            is_cited = self.explanation.method in _ON_LOG_ODDS
            output = f"the {'log-odds' if is_cited else facts.output_kind} of {self._answer_part()}"
        elif self._is_one_score():
            output = "the model's score"
        elif facts.output_kind == "logit":
            output += ", the model's raw score before it becomes a probability"
        signs = f"raises (+) or lowers ({self.minus})"
        return f"A value estimates how much a {facts.unit} {signs} {output}."

    def balance(self) -> str:
        """Whether the values add up to the output minus the baseline's output."""
        explanation, facts = self.explanation, self.explanation._facts
        ends = explanation.output, explanation.baseline_output
        change, size = ends[0] - ends[1], max(map(abs, ends))
        totals = [sum(phrase.value for phrase in level) for level in explanation.levels]
        total = max(totals, key=lambda total: abs(total - change))
        difference = (
            f"the {facts.output_kind} for this input ({self.signed(ends[0], size)}) minus that for "
            f"the baseline ({self.signed(ends[1], size)}), in which every "
            f"{'token' if facts.unit == 'token' else 'word'} is {facts.absent}"
        )
        if abs(total - change) > max(_OF_CHANGE * abs(change), _OF_OUTPUT * size):
            values = "One level's values" if len(totals) > 1 else "The values"
            return (
                f"{values} sum to {self.signed(total)}. They do not add up to "
                f"{self.signed(change, size)}, {difference}, so compare them only with each other."
            )
        values = "Each level's values" if len(totals) > 1 else "The values"
        shown = self.signed(total, size)
        nearly = "" if shown == self.signed(change, size) else "nearly "
        return f"{values} add up to {shown}: {nearly}{difference}."

    def top_phrases(self, sign: int) -> list[tuple[int, int]]:
        """The level and place of the strongest phrases of this sign, of which no two overlap."""
        levels = self.explanation.levels
        starts = [(part.field, part.start) for part in levels[0]]
        candidates = []
        for number, level in enumerate(levels):
            for place, phrase in enumerate(level if len(level) > 1 or number == 0 else []):
                edges = (bisect_left(starts, (phrase.field, x)) for x in (phrase.start, phrase.end))
                parts = range(*edges) if number else range(place, place + 1)
                is_new = number == 0 or len(parts) > 1
                if is_new and sign * phrase.value > _SMALLEST_SHARE * self.largest:
                    weight = abs(phrase.value) / len(parts) ** _LENGTH_POWER
                    candidates.append((-weight, number, place, parts))
        chosen: list[tuple[int, int]] = []
        taken: set[int] = set()
        for _, number, place, parts in sorted(candidates):
            if len(chosen) < _TOP_PHRASES and taken.isdisjoint(parts):
                chosen.append((number, place))
                taken.update(parts)
        return sorted(chosen, key=lambda found: -abs(levels[found[0]][found[1]].value))

    def _answer_part(self) -> str:
        target = self.explanation.target
        return "the answer" if target == self.explanation.classes[0] else f"the answer's {target}"

    def _whose_probabilities(self) -> list[str]:
        facts = self.explanation._facts
        if not facts.answer or not facts.answer.is_given:
            return []
        return [
            "The answer was given, and the probabilities are those of "
            f"{facts.model or 'this model'}. They show where that model would take it from, which "
            "may not be where its writer did."
        ]

    def _is_one_score(self) -> bool:
        return self.explanation.probability is None and len(self.explanation.classes) == 1
