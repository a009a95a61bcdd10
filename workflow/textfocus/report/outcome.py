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
from textfocus.ranking.names import baseline_token, listed, with_titles
from textfocus.report.commands import Invocation
from textfocus.report.explain_call import ExplainCall
from textfocus.tasks.base import Task
from textfocus.tasks.registry import task_of_notes
from textfocus.tasks.settings import TaskSettings
from textfocus.tasks.wording import Wording

# Half of the mosaics should rest on at least so many different texts.
_FEWEST_TEXTS = 20


class Step(NamedTuple):
    """A command for the reader to run next, and what it is for."""

    purpose: str
    command: str


@dataclass(frozen=True)
class Outcome:
    """One ranked task's results, and the sentences and commands that follow from them."""

    name: str
    folder: Path  # the results
    run: Mapping[str, Any]  # run.json
    verdict: Mapping[str, Any]  # the task's entry in verdict.json
    rows: list[dict[str, Any]]  # its rows of the leaderboard, each with a `title`
    started: Invocation
    reported: Sequence[str]  # the experiments that the report has
    checkers: Mapping[str, str]  # the experiments that could add a check, by the check's name

    @property
    def facts(self) -> dict[str, Any]:
        """What `run.json` records of the task's model, data and mosaics."""
        return self.run["tasks"][self.name]

    @cached_property
    def settings(self) -> TaskSettings:
        return TaskSettings.model_validate(self.run["config"]["tasks"][self.name])

    @cached_property
    def kind(self) -> Task:
        return task_of_notes(self.facts)

    @property
    def wording(self) -> Wording:
        return self.kind.wording

    @property
    def chance(self) -> float:
        return self.kind.chance(self.facts)

    @property
    def has_mosaics(self) -> bool:
        """Without mosaics there is no TextFocus score, and the word test alone judges."""
        return self.verdict["judged_on"] == "mosaics"

    @property
    def unit(self) -> str:
        return "mosaic" if self.has_mosaics else "input"

    def is_named(self, row: Mapping[str, Any]) -> bool:
        """Whether this row of the leaderboard is the method that the verdict names."""
        return row["variant"] == (self.verdict["best"] or {}).get("variant")

    def reason(self, row: Mapping[str, Any]) -> str:
        """A sentence that says why a row is not the named one, or for a control what it is."""
        wording = self.wording
        reasons = {one["variant"]: one["reason"] for one in self.verdict["passed_over"]}
        controls = {
            "random": "noise",
            "paint": f"gives all {wording.part}s of a {wording.whole} one value",
            **({wording.rival.control: wording.rival.description} if wording.rival else {}),
        }
        reason = controls.get(row["method"]) if row["control"] else reasons.get(row["variant"])
        return f"{reason[0].upper()}{reason[1:]}." if reason else ""

    @property
    def why_paint_leads(self) -> str:
        if not self.has_mosaics:
            return ""
        return (
            f"The paint control leads TextFocus by design. {self.wording.paint_knows}, which is "
            f"all that TextFocus asks, and tells no {self.wording.part} from another. So a method "
            "must also pass the word test."
        )

    @cached_property
    def warnings(self) -> list[str]:
        """What limits the verdict: how the mosaics were made, and too few different texts."""
        notes = list(self.facts.get("design_notes") or ())
        if self.has_mosaics:
            fullest = max(self.rows, key=lambda row: row["mosaics"])["variant"]
            scores = schemas.SCORES.read(self.folder / f"scores/{self.name}/main/{fullest}.parquet")
            if warning := few_texts(scores.unique("mosaic")["rows"].to_list()):
                notes.append(f"{warning} {self.wording.more_rows}")
        return notes

    @cached_property
    def explain(self) -> Step | None:
        """The command that explains an input with the named method, if flags can express it."""
        best = self.verdict["best"]
        call = best and ExplainCall.of_ranked(self.run, self.name, best)
        if arguments := call and call.arguments():
            return Step(self.wording.explain_purpose, self.started.textfocus(arguments))
        return None

    @property
    def install(self) -> Step | None:
        """What `explain` and its Python twin need first, after a run by make or Snakemake."""
        if self.started.install and (self.explain or self.verdict["code"]):
            return Step("If textfocus is not installed yet, first run", self.started.install)
        return None

    @cached_property
    def more_mosaics(self) -> Step | None:
        if not (needed := self.verdict["need_mosaics"]):
            return None
        titles = listed([row["title"] for row in self.rows if row["variant"] in needed])
        command = self.started.again(self.run["config"], self.reported, {self.name: needed})
        return Step(f"Give {titles} enough {self.unit}s to be judged", command)

    @property
    def checks(self) -> list[dict[str, Any]]:
        """The named method's checks. On single inputs no experiment can add one that is not run."""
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
        """The terms that the verdict and its table use, each with its meaning."""
        wording = self.wording
        terms = {"Word test": f"{wording.word_test} 1 is perfect, and 0 is chance."}
        if self.has_mosaics:
            chance = f"1 is perfect, and {self.chance:.2g} is chance."
            terms["Mosaic"] = wording.mosaic.format(size=self.settings.size)
            terms["TextFocus"] = f"{wording.textfocus} {chance}"
        terms["Control"] = "A stand-in that explains nothing. A method must beat its word test."
        if tokens := sorted(set(filter(None, map(baseline_token, self.rows)))):
            term = ", ".join(f"[{token.upper()}]" for token in tokens)
            terms[term] = f"The token with which a method blanks out a {wording.part}."
        return terms


def read_outcomes(
    folder: Path, started: Invocation, reported: Sequence[str], checkers: Mapping[str, str]
) -> list[Outcome]:
    """An outcome for each ranked task of the results in `folder`."""
    run = read_json(folder / "run.json")
    board = with_titles(read_table(folder / "tables/leaderboard.csv"))
    outcomes = []
    for name, verdict in read_json(folder / "verdict.json")["tasks"].items():
        rows = board.filter(task=name).to_dicts()
        outcomes.append(Outcome(name, folder, run, verdict, rows, started, reported, checkers))
    return outcomes


def few_texts(mosaics: Sequence[Sequence[int]]) -> str | None:
    """A warning if a few texts fill half of the places in `mosaics`, which are lists of ids."""
    uses = Counter(text for mosaic in mosaics for text in mosaic).most_common()
    half = sum(map(len, mosaics)) / 2
    count = 1 + sum(filled < half for filled in accumulate(times for _, times in uses))
    if count >= _FEWEST_TEXTS or 2 * count > half:
        return None
    common = {text for text, _ in uses[:count]}
    in_each = all(2 * sum(text in common for text in one) >= len(one) for one in mosaics)
    return (
        f"Only {count} {'text makes' if count == 1 else 'texts make'} up half of "
        f"{'every mosaic' if in_each else 'the mosaics'}, so the scores may not hold for others."
    )
