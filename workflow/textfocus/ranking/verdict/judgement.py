"""The verdict: the rule's choice with its reasons in plain words, as `verdict.json` holds it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from textfocus.pages.numbers import number, seconds
from textfocus.ranking.names import listed
from textfocus.ranking.verdict.checks import Check, own_checks, sparsity_check
from textfocus.ranking.verdict.choice import FEWEST_MOSAICS, SAME_COST, Choice, Obstacle, choose
from textfocus.ranking.verdict.standings import Standings

# The leaderboard's columns that the verdict repeats for a method.
_FACTS = (
    *("variant", "title", "method", "baseline", "mosaics", "seconds_per_mosaic"),
    *("textfocus", "ci_low", "ci_high", "word_test", "word_test_low", "word_test_high"),
)


class Finding(NamedTuple):
    """A sentence that supports the verdict, and where a reader can check it."""

    text: str
    evidence: Literal["ranking", "spread", "cost", "checks"]
    variant: str | None = None  # the row of the ranking that it is about


def judge(standings: Standings, of_experiments: Mapping[str, Sequence[Check]]) -> dict[str, Any]:
    """One task's entry in `verdict.json`. `of_experiments` has further checks, by variant."""
    checks = {
        name: [*own_checks(name, standings), *of_experiments.get(name, ())]
        for name, row in standings.rows.items()
        if not row["control"]
    }
    choice = choose(standings, checks)
    if choice.best and standings.has_textfocus:
        painters = {name for name, one in choice.obstacles.items() if one.kind == "paint"}
        rivals = [name for name in choice.qualified if name not in painters]
        checks[choice.best].append(sparsity_check(choice.best, rivals, standings))
    return _Verdict(standings, choice, checks).to_dict()


@dataclass(frozen=True)
class _Verdict:
    standings: Standings
    choice: Choice
    checks: Mapping[str, list[Check]]

    def to_dict(self) -> dict[str, Any]:
        best, obstacles = self.choice.best, self.choice.obstacles
        findings = list(self._findings_for(best) if best else self._findings_against())
        compared = [found for name in obstacles if best and (found := self._compared(best, name))]
        return {
            "status": self._status,
            "judged_on": "mosaics" if self.standings.has_textfocus else "single inputs",
            "best": self._facts(best),
            "bulk": self._facts(self.choice.bulk),
            "next_best": next((row for row in compared if row["behind"]), None),
            "ties": [row for row in compared if not row["behind"]],
            "cheapest_tie": None,  # a documented key. The named method is the cheapest of its ties
            "passed_over": [
                {"variant": name, "title": self._title(name), "reason": self._reason(name, one)}
                for name, one in obstacles.items()
            ],
            "need_mosaics": dict.fromkeys(self._unproven, FEWEST_MOSAICS),
            "sentences": [self._headline(), *(finding.text for finding in findings)],
            "findings": [finding._asdict() for finding in findings],
            "checks": [check._asdict() for check in self.checks[best]] if best else [],
        }

    @property
    def _inputs(self) -> str:
        return "mosaics" if self.standings.has_textfocus else "inputs"

    @property
    def _unproven(self) -> list[str]:
        """The variants against which nothing stands but their few mosaics."""
        return [name for name, one in self.choice.obstacles.items() if one.kind == "few mosaics"]

    @property
    def _status(self) -> str:
        if self.choice.best or self._unproven:
            return "recommended" if self.choice.best else "too_few_mosaics"
        kinds = {obstacle.kind for obstacle in self.choice.obstacles.values()}
        return "none_beats_random" if kinds <= {"control"} else "none_qualifies"

    def _headline(self) -> str:
        if self.choice.best:
            return f"Use {self._title(self.choice.best)}."
        if self._unproven:
            return f"There are too few {self._inputs} to name a method."
        return "No method qualifies." if self.checks else "No method ran to its end."

    def _findings_for(self, best: str) -> Iterator[Finding]:
        rows = self.standings.rows
        row, names = rows[best], list(rows)
        control = max(one["word_test"] for one in rows.values() if one["control"])
        is_led = any(self.standings.is_ahead(name, best, "word_test") for name in names)
        yield Finding(
            f"Its values predict what the model does when {self.standings.wording.part}s are "
            f"removed: it scores {_interval(row, 'word_test', 'word_test')} on the word test, "
            f"where the best control scores {number(control, '.2f')}"
            + ("." if is_led else ", and no method is clearly ahead of it."),
            "ranking",
            best,
        )
        if row["ci_low"] is not None:
            score, chance = _interval(row, "textfocus", "ci"), number(row["chance"], ".2g")
            yield Finding(f"On TextFocus it scores {score}, and chance is {chance}.", "spread")
        ran = f"It ran on {row['mosaics']:,} {self._inputs}"
        if cost := row["seconds_per_mosaic"]:
            yield Finding(f"{ran}, at {seconds(cost)} s for each.", "cost")
        else:
            yield Finding(f"{ran}.", "ranking", best)
        for name in names[: names.index(best)]:
            if obstacle := self.choice.obstacles.get(name):
                higher = f"{self._title(name)} stands higher in the table"
                yield Finding(f"{higher}, but {self._reason(name, obstacle)}.", "ranking", name)
        if bulk := self.choice.bulk:
            yield Finding(
                f"For bulk work, use {self._title(bulk)}: it is "
                f"{_times(cost / rows[bulk]['seconds_per_mosaic'])} as fast, and scores "
                f"{rows[bulk]['word_test']:.2f} on the word test.",
                "ranking",
                bulk,
            )
        for check in self.checks[best]:
            if check.result == "failed":
                yield Finding(f"It fails the check “{check.name}”. {check.detail}", "checks")

    def _findings_against(self) -> Iterator[Finding]:
        if self._unproven:
            titles = listed([self._title(name) for name in self._unproven])
            yield Finding(f"Run {titles} on at least {FEWEST_MOSAICS}.", "ranking")
        for name, obstacle in self.choice.obstacles.items():
            if name not in self._unproven:
                reason = self._reason(name, obstacle)
                yield Finding(f"{self._title(name)} is not named, since {reason}.", "ranking", name)

    def _reason(self, name: str, obstacle: Obstacle) -> str:
        """Why the variant `name` is not named, as a clause whose subject is “it”."""
        kind, by = obstacle
        row, other = self.standings.rows[name], self.standings.rows.get(by, {})
        if kind == "check":
            detail = next(check.detail for check in self.checks[name] if check.name == by)
            return f"it fails the check “{by}”: {detail[0].lower()}{detail[1:].rstrip('.')}"
        if kind == "few mosaics":
            needed = f"the {FEWEST_MOSAICS} {self._inputs} that a verdict needs"
            return f"it ran on only {row['mosaics']} of {needed}"
        if kind == "control":
            scores = " against ".join(number(one["word_test"], ".2f") for one in (row, other))
            is_higher = round(row["word_test"], 2) > round(other["word_test"], 2)
            verb = "is not clearly ahead of" if is_higher else "does no better than"
            return f"it {verb} the {other['title'].lower()} on the word test ({scores})"
        if kind == "cost":
            return f"it is not clearly better than {other['title']}, and {_cost_beside(row, other)}"
        if kind == "paint":
            wording = self.standings.wording
            return (
                f"it is no better than {other['title']} on the word test, and its lead on "
                f"TextFocus comes with giving all {wording.part}s of a {wording.whole} more of the "
                "same value"
            )
        score, test = ("word_test", "the word test") if kind == "trails" else (kind, "TextFocus")
        pair = self.standings.pair(by, name, score)
        assert pair, "a lead comes from a pair"
        verb = "trails" if pair["lead_low"] > 0 else "seems to trail"
        return f"it {verb} {other['title']} on {test} by {_interval(pair, 'lead', 'lead')}"

    def _compared(self, best: str, name: str) -> dict[str, Any] | None:
        """The facts of a variant that ties with the best or trails it, with the best's lead."""
        score = "textfocus" if self.standings.has_textfocus else "word_test"
        pair = self.standings.pair(best, name, score)
        if pair is None or self.standings.is_ahead(name, best, score):
            return None
        lead = {key: pair[key] for key in ("lead", "lead_low", "lead_high", "more_mosaics")}
        return {**(self._facts(name) or {}), **lead, "behind": pair["ahead"]}

    def _facts(self, name: str | None) -> dict[str, Any] | None:
        return {key: self.standings.rows[name][key] for key in _FACTS} if name else None

    def _title(self, name: str) -> str:
        return self.standings.rows[name]["title"]


def _cost_beside(row: Mapping[str, Any], named: Mapping[str, Any]) -> str:
    """How a method's cost compares with the named one's, as the end of a sentence about it."""
    cost, least = row["seconds_per_mosaic"], named["seconds_per_mosaic"]
    if not cost or not least:
        return "was not timed"
    if cost > SAME_COST * least:
        return f"takes {_times(cost / least)} as long"
    return f"takes about as long ({seconds(cost)} s against {seconds(least)} s)"


def _times(factor: float) -> str:
    return f"{number(factor, ',.0f' if factor >= 3 else '.2g')} times"


def _interval(row: Mapping[str, Any], name: str, prefix: str) -> str:
    mean, low, high = (number(row[key], ".2f") for key in (name, f"{prefix}_low", f"{prefix}_high"))
    return f"{mean} (95% interval {low} to {high})"
