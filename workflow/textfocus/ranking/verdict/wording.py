"""The verdict in plain words, and as `verdict.json` holds it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textfocus.ranking.names import listed
from textfocus.ranking.verdict.checks import Check, own_checks, sparsity_check
from textfocus.ranking.verdict.choice import FEWEST_MOSAICS, Choice, Obstacle, choose
from textfocus.ranking.verdict.standings import Standings

_FACTS = (
    *("variant", "title", "method", "baseline", "mosaics", "seconds_per_mosaic"),
    *("textfocus", "ci_low", "ci_high", "word_test", "word_test_low", "word_test_high"),
)


def judge(standings: Standings, of_experiments: Mapping[str, Sequence[Check]]) -> dict[str, Any]:
    """One task's verdict. `of_experiments` has the experiments' checks, by variant."""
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
    return _Wording(standings, choice, checks).verdict()


class _Wording:
    def __init__(self, standings: Standings, choice: Choice, checks: Mapping[str, list[Check]]):
        self._standings, self._rows = standings, standings.rows
        self._choice, self._checks = choice, checks
        self._inputs = "mosaics" if standings.has_textfocus else "inputs"
        self._part, self._whole = standings.parts

    def verdict(self) -> dict[str, Any]:
        best, obstacles = self._choice.best, self._choice.obstacles
        unproven = [name for name, one in obstacles.items() if one.kind == "few mosaics"]
        status = "recommended" if best else "too_few_mosaics" if unproven else self._no_winner()
        compared = [found for name in obstacles if best and (found := self._compared(best, name))]
        ties = [row for row in compared if not row["behind"]]
        return {
            "status": status,
            "judged_on": "mosaics" if self._standings.has_textfocus else "single inputs",
            "best": self._facts(best),
            "bulk": self._facts(self._choice.bulk),
            "next_best": next((row for row in compared if row["behind"]), None),
            "ties": ties,
            "cheapest_tie": None,  # a stored key: no qualified tie is clearly cheaper than the best
            "passed_over": [
                {"variant": name, "title": self._title(name), "reason": self._clause(name, one)}
                for name, one in obstacles.items()
            ],
            "need_mosaics": dict.fromkeys(unproven, FEWEST_MOSAICS),
            "sentences": list(self._for(best) if best else self._against(status, unproven)),
            "checks": [check._asdict() for check in self._checks[best]] if best else [],
        }

    def _no_winner(self) -> str:
        kinds = {obstacle.kind for obstacle in self._choice.obstacles.values()}
        return "none_beats_random" if kinds <= {"control"} else "none_qualifies"

    def _for(self, best: str) -> Iterator[str]:
        row, names = self._rows[best], list(self._rows)
        control = max(one["word_test"] for one in self._rows.values() if one["control"])
        yield f"Use {row['title']}."
        yield (
            f"Its values predict what the model does when {self._part}s are removed: it scores "
            f"{_interval(row, 'word_test', 'word_test')} on the word test, where the best control "
            f"scores {control:.2f}, and no method is clearly ahead of it."
        )
        if row["ci_low"] is not None:
            score = _interval(row, "textfocus", "ci")
            yield f"On TextFocus it scores {score}, and chance is {row['chance']:.2g}."
        yield f"That is on {row['mosaics']:,} {self._inputs}{self._cost(best)}."
        for name in names[: names.index(best)]:
            if obstacle := self._choice.obstacles.get(name):
                reason = self._clause(name, obstacle)
                yield f"{self._title(name)} stands higher in the table, but {reason}."
        if bulk := self._choice.bulk:
            speed_up = row["seconds_per_mosaic"] / self._rows[bulk]["seconds_per_mosaic"]
            yield (
                f"For bulk work, use {self._title(bulk)}: it is {speed_up:.0f} times as fast, and "
                f"scores {self._rows[bulk]['word_test']:.2f} on the word test."
            )
        for check in self._checks[best]:
            if check.result == "failed":
                yield f"Failed check, {check.name.lower()}. {check.detail}"

    def _against(self, status: str, unproven: Sequence[str]) -> Iterator[str]:
        if status == "too_few_mosaics":
            titles = listed([self._title(name) for name in unproven])
            yield f"There are too few {self._inputs} to name a method."
            yield f"Run {titles} on at least {FEWEST_MOSAICS}."
        else:
            yield "No method qualifies."
        for name, obstacle in self._choice.obstacles.items():
            if name not in unproven:
                yield f"{self._title(name)} is not named, since {self._clause(name, obstacle)}."

    def _clause(self, name: str, obstacle: Obstacle) -> str:
        """A clause about the method `name`."""
        kind, by = obstacle
        row, other = self._rows[name], self._rows.get(by, {})
        if kind == "check":
            detail = next(check.detail for check in self._checks[name] if check.name == by)
            return f"it fails the check “{by}”: {detail[0].lower()}{detail[1:].rstrip('.')}"
        if kind == "few mosaics":
            count = f"{row['mosaics']} {self._inputs}"
            return f"it ran on only {count}, and a verdict needs {FEWEST_MOSAICS}"
        if kind == "control":
            return (
                f"it is not clearly ahead of the {other['title'].lower()} on the word test "
                f"({row['word_test']:.2f} against {other['word_test']:.2f})"
            )
        if kind == "cost":
            return f"it cannot be told apart from {other['title']}, and is not clearly cheaper"
        if kind == "paint":
            return (
                f"it is no better than {other['title']} on the word test, and its lead on "
                f"TextFocus comes with giving all {self._part}s of a {self._whole} more of the "
                "same value"
            )
        score, test = ("word_test", "the word test") if kind == "trails" else (kind, "TextFocus")
        pair = self._standings.pair(by, name, score)
        lead = f" by {_interval(pair, 'lead', 'lead')}" if pair else ""
        return f"it trails {other['title']} on {test}{lead}"

    def _compared(self, best: str, name: str) -> dict[str, Any] | None:
        """A method beside the best, on the score that orders the table."""
        score = "textfocus" if self._standings.has_textfocus else "word_test"
        if (pair := self._standings.pair(best, name, score)) is None:
            return None
        if self._standings.is_ahead(name, best, score):
            return None  # neither a tie nor behind: `passed_over` has it
        lead = {key: pair[key] for key in ("lead", "lead_low", "lead_high", "more_mosaics")}
        return {**(self._facts(name) or {}), **lead, "behind": pair["ahead"]}

    def _facts(self, name: str | None) -> dict[str, Any] | None:
        return {key: self._rows[name][key] for key in _FACTS} if name else None

    def _title(self, name: str) -> str:
        return self._rows[name]["title"]

    def _cost(self, name: str) -> str:
        seconds = self._rows[name]["seconds_per_mosaic"]
        return f", at {float(f'{seconds:.2g}'):g} s for each" if seconds else ""


def _interval(row: Mapping[str, Any], name: str, prefix: str) -> str:
    return (
        f"{row[name]:.2f} (95% interval {row[f'{prefix}_low']:.2f} to {row[f'{prefix}_high']:.2f})"
    )
