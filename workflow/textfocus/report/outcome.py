"""What the report's first screen and the terminal both say of a task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from textfocus.core.files import read_json
from textfocus.core.tables import read_table
from textfocus.methods.registry import IMPORTED
from textfocus.ranking import schemas
from textfocus.ranking.focus import chance_of
from textfocus.ranking.names import listed, parts_of, with_titles
from textfocus.report.commands import Invocation

# Half of the mosaics should rest on at least so many different texts.
_FEWEST_TEXTS = 20
_ADD_ROWS = "Add rows of the smallest class."
_CONTROLS = {
    "random": "Noise.",
    "lexicon": "A word list, counted from the data’s labels.",
    "overlap": "Counts the words that a sentence shares with the question and answer.",
    "paint": "Gives all {}s of a {} one value.",
}
_WHY_PAINT_LEADS = (
    "The paint control leads TextFocus by design. It gives every word its text’s label, which is "
    "all that TextFocus asks, and tells no word from another. So a method must also pass the word "
    "test."
)
_WHY_PAINT_LEADS_ON_PASSAGES = (
    "The paint control leads TextFocus by design. It is told the question’s own passage, which is "
    "all that TextFocus asks, and tells no sentence from another. So a method must also pass the "
    "word test."
)


class Step(NamedTuple):
    purpose: str
    command: str


@dataclass(frozen=True)
class Outcome:
    """One task's results. `reported` has the report's experiments, and `checkers` the others
    that can run and make a check, by its name."""

    name: str
    folder: Path
    run: Mapping[str, Any]  # run.json
    verdict: Mapping[str, Any]
    rows: list[dict[str, Any]]  # of the leaderboard, with their titles
    started: Invocation
    reported: Sequence[str]
    checkers: Mapping[str, str]

    @property
    def facts(self) -> dict[str, Any]:
        return self.run["tasks"][self.name]

    @property
    def has_mosaics(self) -> bool:
        return self.verdict["judged_on"] == "mosaics"

    @property
    def has_questions(self) -> bool:
        return "passages" in self.facts

    @property
    def parts(self) -> tuple[str, str]:
        return parts_of(self.has_questions)

    @property
    def chance(self) -> float:
        return chance_of(self.facts)

    @property
    def unit(self) -> str:
        return "mosaic" if self.has_mosaics else "input"

    def is_named(self, row: Mapping[str, Any]) -> bool:
        return row["variant"] == (self.verdict["best"] or {}).get("variant")

    def reason(self, row: Mapping[str, Any]) -> str:
        """Why a row is not the named one. For a control, what it is."""
        if row["control"]:
            return _CONTROLS[row["method"]].format(*self.parts)
        reasons = {one["variant"]: one["reason"] for one in self.verdict["passed_over"]}
        reason = reasons.get(row["variant"], "")
        return reason and f"{reason[0].upper()}{reason[1:]}."

    @property
    def why_paint_leads(self) -> str | None:
        why = _WHY_PAINT_LEADS_ON_PASSAGES if self.has_questions else _WHY_PAINT_LEADS
        return why if self.has_mosaics else None

    @cached_property
    def warnings(self) -> list[str]:
        notes = list(self.facts.get("design_notes") or ())
        if self.has_mosaics:
            fullest = max(self.rows, key=lambda row: row["mosaics"])["variant"]
            scores = schemas.SCORES.read(self.folder / f"scores/{self.name}/main/{fullest}.parquet")
            remedy = "Add questions on other passages." if self.has_questions else _ADD_ROWS
            notes += filter(None, [few_texts(scores.unique("mosaic")["rows"].to_list(), remedy)])
        return notes

    @property
    def explain_purpose(self) -> str:
        return "Trace an answer with it" if self.has_questions else "Explain a text with it"

    @cached_property
    def explain_command(self) -> str | None:
        if not (best := self.verdict["best"]):
            return None
        config = self.run["config"]
        task = config["tasks"][self.name]
        model = self.facts["model"] | {"revision": task.get("revision")}
        inputs = ["--windows"] if self.facts["tally"].get("windowed") else []
        inputs += (
            ["--question", "Your question?", "Your context."]
            if self.has_questions
            else ["Your text."]
        )
        inputs += ["--pair", "Its second text."] if task["data"].get("pair_column") else []
        return self.started.explain(model, config["methods"][best["variant"]], inputs)

    @cached_property
    def more_mosaics(self) -> Step | None:
        if not (needed := self.verdict["need_mosaics"]):
            return None
        titles = listed([row["title"] for row in self.rows if row["variant"] in needed])
        command = self.started.again(self.run["config"], self.reported, {self.name: needed})
        return Step(f"Give {titles} enough {self.unit}s to be judged", command)

    @property
    def checks(self) -> list[dict[str, Any]]:
        """The named method's. No experiment can check it on single inputs."""
        checks = self.verdict["checks"]
        return [one for one in checks if self.has_mosaics or one["result"] != "not run"]

    @cached_property
    def more_checks(self) -> Step | None:
        lacking = [one["name"] for one in self.checks if one["result"] == "not run"]
        lacking = [name for name in lacking if name in self.checkers]
        if not lacking or self.verdict["best"]["method"] == IMPORTED:
            return None
        experiments = [*self.reported, *(self.checkers[name] for name in lacking)]
        names = listed([f"“{name}”" for name in lacking])
        purpose = f"Run the remaining check{'s' * (len(lacking) > 1)}, {names}"
        return Step(purpose, self.started.again(self.run["config"], experiments))

    @property
    def terms(self) -> dict[str, str]:
        """The terms that its verdict and table use."""
        terms = {
            "Word test": "How well a method’s values predict the model’s output when half of the "
            "words are removed. 1 is perfect, and 0 is chance."
        }
        if self.has_questions:
            terms["Word test"] = (
                "How well a method’s values predict the answer’s probability when half of the "
                "context’s sentences are deleted. 1 is perfect, and 0 is chance."
            )
        if self.has_mosaics and self.has_questions:
            terms["Mosaic"] = (
                f"A context of {self.facts['passages']} passages: the question’s own, among "
                "unrelated ones. It is used only if the model answers rightly."
            )
            terms["TextFocus"] = (
                "The share of a method’s evidence for the answer that lands on the question’s own "
                f"passage. 1 is perfect, and {self.chance:.2g} is chance."
            )
        elif self.has_mosaics:
            terms["Mosaic"] = "Texts of one class and of others, joined into one input."
            terms["TextFocus"] = (
                "The share of a method’s evidence that lands on the right texts of a mosaic. "
                "1 is perfect, and 0.5 is chance."
            )
        terms["Control"] = "A stand-in that explains nothing. A method must beat its word test."
        if tokens := sorted({f"[{r['baseline'].upper()}]" for r in self.rows if r["baseline"]}):
            terms[", ".join(tokens)] = "The token with which a method blanks out a word."
        return terms


def read_outcomes(
    folder: Path, started: Invocation, reported: Sequence[str], checkers: Mapping[str, str]
) -> list[Outcome]:
    run = read_json(folder / "run.json")
    board = with_titles(read_table(folder / "tables/leaderboard.csv"))
    outcomes = []
    for name, verdict in read_json(folder / "verdict.json")["tasks"].items():
        rows = board.filter(task=name).to_dicts()
        outcomes.append(Outcome(name, folder, run, verdict, rows, started, reported, checkers))
    return outcomes


def few_texts(mosaics: Sequence[Sequence[int]], remedy: str = _ADD_ROWS) -> str | None:
    """A warning if a few texts, used again and again, fill half of these mosaics' places."""
    uses = Counter(text for mosaic in mosaics for text in mosaic).most_common()
    half = sum(map(len, mosaics)) / 2
    count = 1 + sum(filled < half for filled in accumulate(times for _, times in uses))
    if count >= _FEWEST_TEXTS or 2 * count > half:
        return None
    common = {text for text, _ in uses[:count]}
    in_each = all(2 * sum(text in common for text in one) >= len(one) for one in mosaics)
    return (
        f"Only {count} {'text makes' if count == 1 else 'texts make'} up half of "
        f"{'every mosaic' if in_each else 'the mosaics'}, so the scores may not hold for other "
        f"texts. {remedy}"
    )
